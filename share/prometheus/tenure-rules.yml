# Alerts on the metrics of `tenure run --metrics`.
#
# Forecasts follow the floor, the least memory in a window, which requests in flight do not raise.
# A line through the raw figures would be misled by every worker that loads or is replaced.
groups:
  - name: tenure
    interval: 1m
    rules:
      - record: tenure:live_bytes:floor2m
        expr: min_over_time(tenure_live_bytes[2m])

      # Only within one process's life, and after its first minute.
      - record: tenure:live_bytes:floor_rise_per_second
        expr: |
          (tenure:live_bytes:floor2m - tenure:live_bytes:floor2m offset 2m) / 120
          and ignoring (device) (time() - tenure_process_start_time_seconds > 300)

      # The median passes over single steps, and spans the workers that had one number in turn.
      # There is no forecast where workers keep being replaced well below the limit.
      - record: tenure:pool_limit:seconds_left
        expr: |
          clamp_min(tenure_limit_bytes - max_over_time(tenure_live_bytes[2m]), 0)
            / (quantile_over_time(0.5, tenure:live_bytes:floor_rise_per_second[20m]) > 0)
          and count_over_time(tenure:live_bytes:floor_rise_per_second[20m]) >= 6
          unless (
            max_over_time(tenure_live_bytes[6h]) < 0.8 * tenure_limit_bytes
            and ignoring (device) changes(tenure_process_start_time_seconds[6h]) >= 2
          )

      - record: tenure:cgroup_used_bytes:floor10m
        expr: min_over_time(tenure_cgroup_used_bytes[10m])

      # The floor has to have risen in two windows running. The slower rise counts.
      - record: tenure:cgroup_limit:seconds_left
        expr: |
          600 * clamp_min(tenure_cgroup_limit_bytes - max_over_time(tenure_cgroup_used_bytes[10m]), 0)
          / ((
            (tenure:cgroup_used_bytes:floor10m - tenure:cgroup_used_bytes:floor10m offset 10m)
            < (tenure:cgroup_used_bytes:floor10m offset 10m - tenure:cgroup_used_bytes:floor10m offset 20m)
            or (tenure:cgroup_used_bytes:floor10m offset 10m - tenure:cgroup_used_bytes:floor10m offset 20m)
          ) > 0)

      - alert: TenurePoolLimitAhead
        expr: min without (process) (tenure:pool_limit:seconds_left) < 4 * 3600
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            A process of {{ $labels.instance }} will reach its limit on {{ $labels.device }} in
            {{ $value | humanizeDuration }}.

      - alert: TenureCgroupLimitAhead
        expr: tenure:cgroup_limit:seconds_left < 4 * 3600
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} will reach its cgroup's limit in {{ $value | humanizeDuration }}."

      - alert: TenureNearLimit
        expr: |
          max without (process, device) (
            tenure_live_bytes / tenure_limit_bytes
            or tenure_cgroup_used_bytes / tenure_cgroup_limit_bytes
          ) > 0.9
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of a memory limit."

      - alert: TenureRefusals
        expr: increase(tenure_refusals_total[10m]) > 0
        labels:
          severity: critical
        annotations:
          summary: "A limit has refused memory on {{ $labels.device }} to {{ $labels.instance }}."

      # These two need a recording. A leak shows here even if recycling keeps it from the limit.
      - alert: TenureLineKeepsGrowing
        expr: |
          3600 * avg_over_time(tenure_owner_growth_bytes_per_second[5m]) > 1024 * 1024
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.line }} of {{ $labels.instance }} gains {{ $value | humanize1024 }}B an hour."

      - alert: TenureCannotTell
        expr: tenure_report_verdict{verdict="cannot_tell"} == 1
        for: 2h
        labels:
          severity: info
        annotations:
          summary: The recording of {{ $labels.instance }} cannot tell whether it leaks. tenure report says why.
