#!/usr/bin/env bash
# Turns the flight sheet into Adit's arguments, one a line. HiveOS sources this.
# shellcheck source=/dev/null
. "$(dirname "${BASH_SOURCE[0]}")/h-manifest.conf"

(
  umask 077
  set -o noglob
  {
    [[ -z $CUSTOM_ALGO ]] || printf '%s\n' "--algorithm=$CUSTOM_ALGO"
    printf '%s\n' "--user=$CUSTOM_TEMPLATE" "--pass=${CUSTOM_PASS:-x}"
    # xargs honours quotes, and expands nothing.
    xargs --no-run-if-empty printf '%s\n' <<<"$CUSTOM_USER_CONFIG"
    for url in $CUSTOM_URL; do printf '%s\n' "--url=$url"; done
  } >"$CUSTOM_CONFIG_FILENAME"
)
