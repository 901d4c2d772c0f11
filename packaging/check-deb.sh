#!/usr/bin/env bash
# Packages a binary, unpacks the package outside the checkout, and uses it: packaging/check-deb.sh BINARY
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$(dirname "$0")/deb.sh" "$1" "$work"
cd "$work"
dpkg-deb --raw-extract adit_*.deb root
set -x

# Nothing runs when it is installed, and no unit is enabled.
test "$(ls root/DEBIAN)" = control
test -z "$(find root -name '*.wants')"

test -s root/usr/share/man/man1/adit-demo.1.gz
bash -c 'source root/usr/share/bash-completion/completions/adit && complete -p adit'
root/usr/bin/adit config -c root/usr/share/doc/adit/examples/adit.toml
root/usr/bin/adit demo --devices cpu --threads 1
