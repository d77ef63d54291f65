# For promtool. In each, "bad" has the fault and "good" comes close.
rule_files: [../../etc/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'pmon_job_run_seconds_total{instance="bad"}', values: 0+60x60 }
      - { series: 'pmon_job_run_seconds_total{instance="good"}', values: 0+60x60 }
      - { series: 'pmon_job_lost_seconds_total{instance="bad",cause="paging"}', values: 0+12x60 }
      - { series: 'pmon_job_lost_seconds_total{instance="good",cause="paging"}', values: 0+3x60 }
      - { series: 'pmon_job_lost_seconds_total{instance="good",cause="binding"}', values: 0+30x60 }
      - { series: 'pmon_link_loss_ratio{link="bad"}', values: 0.01+0x60 }
      - { series: 'pmon_link_loss_ratio{link="good"}', values: 0+0x40 0.01 0+0x20 }
      - { series: 'pmon_link_delay_seconds{link="bad"}', values: 0.02+0x60 }
      - { series: 'pmon_link_delay_seconds{link="good"}', values: 0.02+0x30 0.0001 0.02+0x30 }
      - { series: 'pmon_job_oom_kills_total{instance="bad"}', values: 0+0x30 1+0x30 }
      - { series: 'pmon_job_oom_kills_total{instance="good"}', values: 4+0x60 }
    promql_expr_test:
      - expr: count by (alertname, instance, link) (ALERTS{alertstate="firing"})
        eval_time: 50m
        exp_samples:
          - { labels: '{alertname="HostSlowsJobs",instance="bad"}', value: 1 }
          - { labels: '{alertname="JobsKilledForMemory",instance="bad"}', value: 1 }
          - { labels: '{alertname="LinkDelaysPackets",link="bad"}', value: 1 }
          - { labels: '{alertname="LinkLosesPackets",link="bad"}', value: 1 }
