#!/usr/bin/env bash
# Builds foundation-stratum (GPL-2.0; only tests run it) in a new directory.
# Usage: install.sh DIRECTORY, then run the tests with NODE_PATH=DIRECTORY/node_modules.
# Needs Node.js 26 with its headers, a C++20 compiler, and Debian's libsodium-dev and libboost-system-dev.
set -euo pipefail

mkdir "$1"
cd "$1"
echo '{"engines": {"node": ">=26"}}' >package.json
npm install --ignore-scripts --no-audit --no-fund foundation-stratum@0.0.42
sed -i 's/c++0x/c++20/' node_modules/foundation-multi-hashing/binding.gyp

npm_config_nodedir=$(node -p 'path.resolve(process.execPath, "../..")')
export npm_config_nodedir
# Without this flag the pool's scrypt is silently wrong.
export CFLAGS=-fno-strict-aliasing CXXFLAGS=-fno-strict-aliasing
npm rebuild bignum foundation-multi-hashing
