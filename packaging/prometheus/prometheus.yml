# Start each rig with: --http-port 4080 --http-host 0.0.0.0 --http-access-token TOKEN
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: adit
    # A file beside this one that holds the token. Remove both lines if the rigs have none.
    authorization:
      credentials_file: adit.token
    static_configs:
      - targets: ["127.0.0.1:4080"]
