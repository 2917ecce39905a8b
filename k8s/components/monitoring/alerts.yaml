# `spec` is also a plain Prometheus rule file. The audit's rules need kube-state-metrics.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: adaparl
  namespace: adaparl
spec:
  groups:
    - name: adaparl
      rules:
        # Readings come by `ingest` or by `import`. A fleet that imports has a cloud and devices of its own, unless
        # ours have been seen within a week.
        - alert: AdaparlStageDown
          expr: |
            max by (stage) (adaparl_ready) == 0
            or absent(adaparl_ready{stage="infer"})
            or absent(adaparl_ready{stage="decide"})
            or absent(adaparl_ready{stage="archive-actions"})
            or absent(adaparl_ready{stage="archive-decisions"})
            or (max by (stage) (max_over_time(adaparl_ready[7d])) unless max by (stage) (adaparl_ready))
            or (
              (
                label_replace(absent(adaparl_ready{stage=~"ingest|import"}), "stage", "ingest or import", "", "")
                or ((absent(adaparl_ready{stage="cloud"}) or absent(adaparl_ready{stage="guard"}))
                  and on () adaparl_ready{stage="ingest"})
              )
              unless on () max_over_time(adaparl_ready{stage="import"}[7d])
            )
          for: 5m
          labels: { severity: critical }
          annotations:
            summary: No {{ $labels.stage }} process is ready. Read its log.

        - alert: AdaparlWorkerNotReady
          expr: max by (stage, pod) (adaparl_ready) == 0
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: "{{ $labels.pod }} is restoring, or cannot reach a broker."

        # Workers that were given no partition report no lag, so lag alone would miss them.
        - alert: AdaparlStalled
          expr: |
            sum by (stage) (adaparl_partitions) == 0
            or (
              sum by (stage, pod) (adaparl_lag_records{stage=~"import|infer|decide|cloud"}) > 100
              and sum by (stage, pod) (rate(adaparl_records_total[5m])) == 0
            )
          for: 5m
          labels: { severity: critical }
          annotations:
            summary: "{{ $labels.stage }} runs, and takes in nothing."

        - alert: AdaparlLagging
          expr: sum by (stage) (adaparl_lag_records) > 100000
          for: 10m
          labels: { severity: warning }
          annotations:
            summary: "{{ $labels.stage }} is falling behind. Add workers or CPU."

        - alert: AdaparlActionsLate
          expr: histogram_quantile(0.99, sum by (le) (rate(adaparl_action_latency_seconds_bucket[5m]))) > 5
          for: 10m
          labels: { severity: warning }
          annotations:
            summary: One action in a hundred comes over 5 s after its step is due.

        # Two steps and a half. A partition that holds no user never has an action.
        - alert: AdaparlPartitionSilent
          expr: min by (partition) (adaparl_last_action_age_seconds) > 900
          labels: { severity: critical }
          annotations:
            summary: The homes of partition {{ $labels.partition }} have had no action for 15 minutes.

        - alert: AdaparlSettingsDiffer
          expr: max by (stage, pod) (adaparl_settings_differ) > 0
          for: 30m
          labels: { severity: warning }
          annotations:
            summary: "{{ $labels.pod }} was given other settings or another key than the fleet has. Its log names them."

        - alert: AdaparlStepsSkipped
          expr: sum(increase(adaparl_skipped_steps_total[15m])) > 0
          labels: { severity: warning }
          annotations:
            summary: Some users missed a step, and got no action in it.

        - alert: AdaparlDeadLetters
          expr: sum by (stage) (increase(adaparl_dead_letters_total[15m])) > 0
          labels: { severity: warning }
          annotations:
            summary: "{{ $labels.stage }} refused records. The dead-letters topic says why, or for cloud its log."

        # One failure at a rebalance is usual.
        - alert: AdaparlCommitsFailing
          expr: sum by (stage) (increase(adaparl_commit_failures_total[5m])) > 0
          for: 10m
          labels: { severity: warning }
          annotations:
            summary: "{{ $labels.stage }} keeps failing to write to Kafka or the archive."

        - alert: AdaparlCommitsSlow
          expr: |
            histogram_quantile(0.99,
              sum by (stage, le) (rate(adaparl_commit_seconds_bucket{stage=~"infer|decide"}[5m]))
            ) > 2.5
          for: 10m
          labels: { severity: warning }
          annotations:
            summary: "{{ $labels.stage }} waits seconds for its commits. Look at the brokers."

        - alert: AdaparlHomesInTrouble
          expr: sum(adaparl_homes_with_alerts) > 0
          for: 30m
          labels: { severity: warning }
          annotations:
            summary: A home is cold, or its thermostat needs attention. The guard's log names the home.

        # 1 bit is the default of policy.budget_bits.
        - alert: AdaparlLeakageHigh
          expr: sum(adaparl_users_by_mi_bits{le="1.0"}) / sum(adaparl_users_by_mi_bits{le="+Inf"}) < 0.9
          for: 1h
          labels: { severity: warning }
          annotations:
            summary: The actions of over a tenth of the users share more than 1 bit with their states.

        # Only the newest Job counts: Kubernetes keeps an old failure after a later success.
        - alert: AdaparlAuditFailed
          expr: |
            max by (job_name) (kube_job_failed{namespace="adaparl", condition="true"}) == 1
            and topk(1, max by (job_name) (kube_job_created{namespace="adaparl", job_name=~"audit-.*"}))
          labels: { severity: critical }
          annotations:
            summary: "{{ $labels.job_name }} failed. Its last shard's log gives the gate's verdict."

        - alert: AdaparlAuditMissing
          expr: time() - max(kube_cronjob_status_last_schedule_time{namespace="adaparl", cronjob="audit"}) > 2 * 86400
          labels: { severity: warning }
          annotations:
            summary: No audit has started for two days.
