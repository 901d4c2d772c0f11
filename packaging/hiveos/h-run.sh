#!/usr/bin/env bash
# Starts Adit with the arguments that h-config.sh wrote.
cd "$(dirname "${BASH_SOURCE[0]}")" || exit 1
# shellcheck source=/dev/null
. ./h-manifest.conf

mapfile -t arguments <"$CUSTOM_CONFIG_FILENAME" || exit 1
mkdir -p "$(dirname "$CUSTOM_LOG_BASENAME")"
exec ./adit "${arguments[@]}" --text-only --log-file "$CUSTOM_LOG_BASENAME.log" \
  --api-listen --api-port "$ADIT_API_PORT"
