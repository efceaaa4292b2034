groups:
  - name: holdup
    rules:
      # The lows are compared, so that a heap that swells and shrinks with its load stays quiet.
      - alert: HeapGrowsSteadily
        expr: >-
          min_over_time(holdup_heap_live_bytes[1h])
            > min_over_time(holdup_heap_live_bytes[1h] offset 1h) * 1.02 + 8 * 2^20
          and min_over_time(holdup_heap_live_bytes[1h] offset 1h)
            > min_over_time(holdup_heap_live_bytes[1h] offset 2h) * 1.02 + 8 * 2^20
        for: 1h
        annotations:
          summary: "The heap of {{ $labels.instance }} has grown for hours."
          next: "go tool pprof -top 'http://{{ $labels.instance }}/debug/pprof/heap?seconds=300'"

      - alert: ThreadsStall
        expr: rate(holdup_stall_seconds_total[5m]) > 0.5
        for: 10m
        annotations:
          summary: "Threads of {{ $labels.instance }} stand still for over half a second a second."
          next: "go tool pprof -top 'http://{{ $labels.instance }}/debug/pprof/block?seconds=30'"

      - alert: LockIsStuck
        expr: holdup_lock_longest_open_wait_seconds > 60
        annotations:
          summary: "A thread of {{ $labels.instance }} has waited over a minute for a lock."
          next: "holdup snapshot PID on that host, and holdup summary on the snapshot"

      - alert: HoldupLosesEvents
        expr: >-
          increase(holdup_dropped_events_total[15m]) > 0
          or increase(holdup_feed_breaks_total[15m]) > 0
          or time() - holdup_figures_time_seconds > 300
        annotations:
          summary: "holdup's figures for {{ $labels.instance }} are incomplete or old."
          next: "Use --mode light, or a larger --buffer."
