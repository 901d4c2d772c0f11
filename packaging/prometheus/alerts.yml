groups:
  - name: adit
    rules:
      - alert: AditRigDown
        expr: up{job="adit"} == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} does not answer"}
      - alert: AditNoPool
        expr: max without (pool, url) (adit_pool_up) == 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} has no pool{{ with $labels.mining_group }} for group {{ . }}{{ end }}"}
      - alert: AditDeviceFailed
        expr: max without (state) (adit_device_state{state=~"retired|restarting"})
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.device }} of {{ $labels.instance }} has failed"}
      - alert: AditWrongResults
        expr: increase(adit_device_wrong_finds_total[30m]) > 2
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.device }} of {{ $labels.instance }} computes wrong hashes"}
      - alert: AditDeviceHot
        expr: adit_device_temperature_celsius >= 85
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.device }} of {{ $labels.instance }} is at {{ $value }} °C"}
      - alert: AditRateFell
        # Not after a change of algorithm or a pause.
        expr: |
          rate(adit_device_hashes_total[10m]) < 0.8 * rate(adit_device_hashes_total[1h] offset 10m)
          and on (instance, mining_group) count by (instance, mining_group) (last_over_time(adit_group_info[80m])) == 1
          and on (instance) max_over_time(adit_paused[10m]) == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.device }} of {{ $labels.instance }} has lost a fifth of its rate"}
      - alert: AditSharesRejected
        expr: |
          sum without (result) (increase(adit_pool_shares_total{result="rejected"}[30m])) > 3
          > 0.05 * sum without (result) (increase(adit_pool_shares_total[30m]))
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.url }} rejects over 5% of the shares of {{ $labels.instance }}"}
      - alert: AditSharesMissing
        # With 200 shares, a fifth is three standard deviations of luck.
        expr: |
          increase(adit_pool_implied_hashes_total[6h]) < 0.8 * increase(adit_pool_hashes_total[6h])
          and ignoring (result) increase(adit_pool_shares_total{result="accepted"}[6h]) > 200
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.url }} credits {{ $labels.instance }} with under 80% of its hashes"}
