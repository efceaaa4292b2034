# Scrapes services that run under `holdup record --serve HOST:9464`.
global:
  scrape_interval: 30s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: holdup
    static_configs:
      - targets: ["127.0.0.1:9464"]
