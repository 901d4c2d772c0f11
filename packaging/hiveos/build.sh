#!/usr/bin/env bash
# Packs a built Adit as a custom miner for HiveOS, and prints the package's path.
# Usage: build.sh BINARY FOLDER
set -euo pipefail

binary=${1:?name the adit binary}
folder=${2:?name a folder for the package}
here=$(dirname "$0")
version=$("$binary" --version)
version=${version#adit }
# HiveOS takes what follows the last hyphen for the version.
version=${version//-/_}

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir "$stage/adit"
install -m 755 "$binary" "$stage/adit/adit"
install -m 755 "$here"/h-*.sh "$stage/adit"
sed "s/@VERSION@/$version/" "$here/h-manifest.conf" >"$stage/adit/h-manifest.conf"
tar -czf "$folder/adit-$version.tar.gz" -C "$stage" --owner=0 --group=0 adit
echo "$folder/adit-$version.tar.gz"
