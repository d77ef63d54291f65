# Alert rules for pmond's /metrics. Name this file under rule_files in prometheus.yml.
groups:
  - name: pmon
    rules:
      - alert: HostSlowsJobs
        expr: >
          sum by (instance, cause) (rate(pmon_job_lost_seconds_total{cause!~"binding|oversubscription|file-io"}[15m]))
          / on (instance) group_left rate(pmon_job_run_seconds_total[15m]) > 0.1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Jobs on {{ $labels.instance }} lose over a tenth of their time to {{ $labels.cause }}"
          description: "'loadmon suspects --from -1h' names the culprit."
      - alert: LinkLosesPackets
        expr: avg_over_time(pmon_link_loss_ratio[10m]) > 0.002
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The link {{ $labels.link }} loses packets"
          description: "Have its cable and ports checked."
      - alert: LinkDelaysPackets
        expr: min_over_time(pmon_link_delay_seconds[30m]) > 0.005
        for: 5m
        labels: { severity: info }
        annotations:
          summary: "The link {{ $labels.link }} has delayed every ping for half an hour"
          description: "It is slow or full. 'netprobe load' shows who uses it."
      - alert: JobsKilledForMemory
        expr: increase(pmon_job_oom_kills_total[1h]) > 0
        labels: { severity: info }
        annotations:
          summary: "The kernel killed a job's process on {{ $labels.instance }} for want of memory"
          description: "'pmon jobs --all --from -1h --json' says whose."
