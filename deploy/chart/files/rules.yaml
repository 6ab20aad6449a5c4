groups:
  - name: watchpost
    rules:
      - alert: WatchpostDown
        expr: absent(up{job="watchpost"} == 1) or watchpost_cluster_up == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Watchpost, or one of its clusters, does not answer.
      - alert: WatchpostWatchStalled
        expr: watchpost_watch_live == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The watch {{ $labels.cluster }}/{{ $labels.watch }} is not live. Run "watchpost doctor".
      - alert: WatchpostBacklogOld
        expr: watchpost_webhook_backlog_age_seconds > 900
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Events for the webhook {{ $labels.cluster }}/{{ $labels.webhook }} have waited over 15 minutes.
      - alert: WatchpostDeadLetters
        expr: watchpost_webhook_dead_letters > 0
        labels: { severity: warning }
        annotations:
          summary: The webhook {{ $labels.cluster }}/{{ $labels.webhook }} has events that failed every attempt.
      - alert: WatchpostEventsLost
        expr: increase(watchpost_webhook_lost_total[1h]) > 0
        labels: { severity: critical }
        annotations:
          summary: The webhook {{ $labels.cluster }}/{{ $labels.webhook }} has lost events. Raise historyBytes, and ask for a resync.
      - alert: WatchpostStorageFull
        expr: watchpost_storage_full == 1
        labels: { severity: critical }
        annotations:
          summary: The storage of the cluster {{ $labels.cluster }} is full.
      # Some servers give a token a day or less, so one that is near its end may still be renewed in good time.
      - alert: WatchpostTokenExpires
        expr: watchpost_token_expiry_timestamp_seconds - time() < 86400 and watchpost_token_renewal_timestamp_seconds < time()
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The token of the cluster {{ $labels.cluster }} has not been renewed, and expires within a day.
