#!/usr/bin/env bash
# Builds a .deb: packaging/deb.sh [BINARY [FOLDER]]
# Without BINARY it makes a release build first. The package goes into FOLDER, or target/debian.
set -euo pipefail
umask 022
repo=$(realpath "$(dirname "$0")/..")
target=${CARGO_TARGET_DIR:-$repo/target}

if [ $# -eq 0 ]; then
  cargo build --release --locked --manifest-path "$repo/Cargo.toml" --target-dir "$target" -p adit
fi
adit=$(realpath "${1:-$target/release/adit}")
folder=${2:-$target/debian}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root

# Writes standard input to a path in the package.
put() { install -D -m 644 /dev/stdin "$root/$1"; }

install -D -s "$adit" "$root/usr/bin/adit"
put usr/lib/systemd/system/adit.service < "$repo/packaging/adit.service"
put usr/share/doc/adit/examples/adit.toml < "$repo/packaging/adit.toml"
put usr/share/doc/adit/README.md < "$repo/README.md"
cat "$repo"/LICENSE-* | put usr/share/doc/adit/copyright
cp -R "$repo/docs" "$root/usr/share/doc/adit/"
install -d "$root/etc/adit"

"$adit" completions bash | put usr/share/bash-completion/completions/adit
"$adit" completions zsh | put usr/share/zsh/vendor-completions/_adit
"$adit" completions fish | put usr/share/fish/vendor_completions.d/adit.fish
"$adit" manual | gzip -9n | put usr/share/man/man1/adit.1.gz
for command in $("$adit" manual | sed -n 's/^adit\\-\(.*\)(1)$/\1/p'); do
  "$adit" manual "$command" | gzip -9n | put "usr/share/man/man1/adit-$command.1.gz"
done

# dpkg-shlibdeps insists on this file.
install -D /dev/null "$work/debian/control"
libraries=$(cd "$work" && dpkg-shlibdeps -O "$root/usr/bin/adit")
version=$("$adit" --version)

# There are no maintainer scripts, so installing starts and enables nothing.
put DEBIAN/control <<CONTROL
Package: adit
Version: ${version#adit }
Architecture: $(dpkg --print-architecture)
Maintainer: ${DEBFULLNAME:-The Adit project} <${DEBEMAIL:-adit@localhost}>
Installed-Size: $(du -sk "$root" | cut -f1)
Depends: ${libraries#shlibs:Depends=}
Recommends: ocl-icd-libopencl1 | libopencl1
Section: utils
Priority: optional
Description: proof-of-work miner for GPUs and CPUs
 Adit mines on OpenCL devices and CPUs, and takes no fee. It reads the files
 and command lines of sgminer, XMRig, xmr-stak and the Wild Keccak miner.
CONTROL

mkdir -p "$folder"
dpkg-deb --root-owner-group -Zxz -z3 --build "$root" "$folder"
