# Alert rules for `foresail reconcile --metrics-push`. Name this file in `rule_files`, or make it the `spec` of a
# PrometheusRule. The Pushgateway must be scraped with `honor_labels: true`. See docs/operating.md.
groups:
  - name: foresail
    rules:
      - alert: ForesailHasNotSucceededLately
        # The last success is old, or there have been runs and no success, or no run has pushed at all.
        expr: |
          time() - foresail_last_success_timestamp_seconds > 3600
          or (foresail_last_run_timestamp_seconds unless foresail_last_success_timestamp_seconds)
          or absent(foresail_last_run_timestamp_seconds)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: foresail has not succeeded lately, so the cluster may be behind git.
          description: Run `foresail status`, and read the log of the CronJob's last pod.
      - alert: ForesailReleaseIsFailing
        expr: foresail_release_failed == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} is failing."
          description: "`foresail status` says why."
