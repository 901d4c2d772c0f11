#!/usr/bin/env bash
# Puts the outside clients of the monitoring tests in a new directory.
# Usage: install.sh DIRECTORY, then run the tests with ADIT_MONITORING_TOOLS=DIRECTORY.
# Needs Debian 12 with Python's venv and Node.js 26. The tests also need chromium and jq on the PATH.
set -euo pipefail

mkdir "$1"
cd "$1"
# Installing this package would start a server.
apt-get download -qq prometheus
dpkg -x prometheus_*.deb prometheus
python3 -m venv python
python/bin/pip install --quiet pyasic==0.79.0 xmrig-api==0.2.7 pyte==0.8.2
echo '{"engines": {"node": ">=26"}}' >package.json
npm install --engine-strict --ignore-scripts --no-audit --no-fund playwright-core@1
