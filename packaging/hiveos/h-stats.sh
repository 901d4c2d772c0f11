#!/usr/bin/env bash
# Sets khs and stats from Adit's sgminer API. HiveOS sources this.
# shellcheck source=/dev/null disable=SC2016,SC2034
. "$(dirname "${BASH_SOURCE[0]}")/h-manifest.conf"

khs=0
stats=null
adit_reply=$(timeout 5 bash -c 'exec 3<>"/dev/tcp/127.0.0.1/$0" && echo "$1" >&3 && tr -d "\0" <&3' \
  "$ADIT_API_PORT" '{"command":"groups+devs+devdetails+version"}' 2>/dev/null)

if [[ -n $adit_reply ]]; then
  khs=$(jq '.groups[0].GROUPS[0]["KHS 5s"]' <<<"$adit_reply")
  # HiveOS reads the keys of a second algorithm with the suffix 2, and so on.
  stats=$(jq -c '
    def bus: split(":")[1] // null
      | if . then explode | map(if . > 96 then . - 87 else . - 48 end) | .[0] * 16 + .[1] else . end;
    .devs[0].DEVS as $all_devices | .devdetails[0].DEVDETAILS as $details
    | {uptime: .groups[0].GROUPS[0].Elapsed, ver: .version[0].VERSION[0].SGMiner} + ([
      .groups[0].GROUPS[] | .GROUP as $index | [$all_devices[] | select(.Group == $index)] as $devices | {
        total_khs: .["KHS 5s"],
        hs: [$devices[]["KHS 5s"]],
        hs_units: "khs",
        temp: [$devices[].Temperature],
        fan: [$devices[]["Fan Percent"]],
        ar: [.Accepted, .Rejected],
        algo: .Algorithm,
        bus_numbers: [$details[$devices[].GPU]["Device Path"] | bus]
      } | with_entries(.key += if $index == 0 then "" else "\($index + 1)" end)
    ] | add)' <<<"$adit_reply")
fi
