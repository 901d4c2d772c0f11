#!/usr/bin/env bash
# Does in the current folder what HiveOS does with the package, and prints the figures that it gets
# while Adit mines and after that. Usage: hiveos.sh BUILD_SCRIPT BINARY POOL API_PORT
# shellcheck source=/dev/null disable=SC2034,SC2154

# The lowest level spares a large binary seconds of compression.
tar -xzf "$(GZIP=-1 "$1" "$2" .)" || exit
sed -i "s|=/hive/miners/custom/|=$PWD/|; s|=/var/log/|=$PWD/|; s/=4028/=$4/" adit/h-manifest.conf
CUSTOM_URL="$3 $3" CUSTOM_TEMPLATE="wallet.my rig" CUSTOM_ALGO=sha256d
CUSTOM_USER_CONFIG="--devices 'cpu' --threads 1 --time-limit 120"
. adit/h-config.sh
adit/h-run.sh >&2 &
until . adit/h-stats.sh && [[ $khs != 0 && $(jq '.ar[0]' <<<"$stats") -gt 0 ]]; do
  kill -0 $! || exit
  sleep 0.3
done
echo "[{\"khs\": $khs, \"stats\": $stats},"
kill $!
wait $! && grep -q 'share accepted' miner/custom/adit/adit.log || exit
. adit/h-stats.sh
echo "{\"khs\": $khs, \"stats\": $stats}]"
