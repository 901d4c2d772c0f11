#!/usr/bin/env bash
# Type-checks the workspace for Windows and macOS, whose standard libraries must be installed.
set -euo pipefail
cd "$(dirname "$0")/.."

# ring's C needs each system's headers. Cargo skips a build script whose library is configured.
ring=$(cargo pkgid ring)
version=${ring##*@}
flags=()
for target in x86_64-pc-windows-msvc aarch64-apple-darwin; do
  flags+=(--target "$target" --config "target.$target.ring_core_${version//./_}_.rustc-cfg=[]")
done
cargo check --locked --workspace "${flags[@]}" "$@"
