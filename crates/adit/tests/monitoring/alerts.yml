# For `promtool test rules`: every alert fires for the sick rig, and none for the sound one.
rule_files: [../../../../packaging/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="adit",instance="sick"}', values: 0x90}
      - {series: 'up{job="adit",instance="sound"}', values: 1x90}
      - {series: 'adit_group_info{instance="sick"}', values: 1x90}
      - {series: 'adit_group_info{instance="sound"}', values: 1x90}
      - {series: 'adit_paused{instance="sick"}', values: 0x90}
      - {series: 'adit_paused{instance="sound"}', values: 0x90}
      - {series: 'adit_pool_up{instance="sick",pool="0"}', values: 0x90}
      - {series: 'adit_pool_up{instance="sound",pool="0"}', values: 0x90}
      - {series: 'adit_pool_up{instance="sound",pool="1"}', values: 1x90}
      - {series: 'adit_device_state{instance="sick",state="retired"}', values: 1x90}
      - {series: 'adit_device_state{instance="sound",state="mining"}', values: 1x90}
      - {series: 'adit_device_wrong_finds_total{instance="sick"}', values: 0+1x90}
      - {series: 'adit_device_wrong_finds_total{instance="sound"}', values: 0x80 1x9}
      - {series: 'adit_device_temperature_celsius{instance="sick"}', values: 88x90}
      - {series: 'adit_device_temperature_celsius{instance="sound"}', values: 70x90}
      - {series: 'adit_device_hashes_total{instance="sick"}', values: 0+100x75 7550+50x14}
      - {series: 'adit_device_hashes_total{instance="sound"}', values: 0+100x90}
      - {series: 'adit_pool_shares_total{instance="sick",result="accepted"}', values: 0+10x90}
      - {series: 'adit_pool_shares_total{instance="sick",result="rejected"}', values: 0+1x90}
      - {series: 'adit_pool_shares_total{instance="sound",result="accepted"}', values: 0+100x90}
      - {series: 'adit_pool_shares_total{instance="sound",result="rejected"}', values: 0+1x90}
      - {series: 'adit_pool_hashes_total{instance="sick"}', values: 0+100x90}
      - {series: 'adit_pool_hashes_total{instance="sound"}', values: 0+100x90}
      - {series: 'adit_pool_implied_hashes_total{instance="sick"}', values: 0+50x90}
      - {series: 'adit_pool_implied_hashes_total{instance="sound"}', values: 0+95x90}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples: [{labels: '{instance="sick"}', value: 8}]
  # Group 0 loses its pool and its hashrate, while group 1 switches to a slower algorithm.
  - interval: 1m
    input_series:
      - {series: 'adit_paused{instance="rig"}', values: 0x90}
      - {series: 'adit_group_info{instance="rig",mining_group="0",algorithm="kawpow"}', values: 1x90}
      - {series: 'adit_group_info{instance="rig",mining_group="1",algorithm="ghostrider"}', values: 1x75 stale}
      - {series: 'adit_group_info{instance="rig",mining_group="1",algorithm="rx/0"}', values: _x76 1x14}
      - {series: 'adit_pool_up{instance="rig",mining_group="0",pool="0"}', values: 1x75 0x14}
      - {series: 'adit_pool_up{instance="rig",mining_group="1",pool="1"}', values: 1x90}
      - {series: 'adit_device_hashes_total{instance="rig",mining_group="0"}', values: 0+100x75 7500x14}
      - {series: 'adit_device_hashes_total{instance="rig",mining_group="1"}', values: 0+100x75 0+10x14}
    promql_expr_test:
      - expr: count by (mining_group) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples: [{labels: '{mining_group="0"}', value: 2}]
