# For `promtool test rules`, with the `spec` of alerts.yaml as rules.yaml. Each check lists the alerts that fire.
rule_files: [rules.yaml]
tests:
  - name: a stage is down when it is missing or none of its workers is ready
    interval: 1m
    input_series:
      - { series: 'adaparl_ready{stage="ingest", pod="ingest-a"}', values: 1x30 }
      - { series: 'adaparl_ready{stage="infer", pod="infer-a"}', values: 1x30 }
      - { series: 'adaparl_ready{stage="archive-actions", pod="archive-actions-a"}', values: 1x30 }
      - { series: 'adaparl_ready{stage="archive-decisions", pod="archive-decisions-a"}', values: 1x30 }
      - { series: 'adaparl_ready{stage="cloud", pod="cloud-a"}', values: 1x30 }
      - { series: 'adaparl_ready{stage="infer", pod="infer-b"}', values: 0x30 }
      - { series: 'adaparl_ready{stage="decide", pod="decide-a"}', values: 0x30 }
    promql_expr_test:
      - expr: sum without (alertname, alertstate, severity) (ALERTS{alertname="AdaparlStageDown", alertstate="firing"})
        eval_time: 4m
      - expr: sum without (alertname, alertstate, severity) (ALERTS{alertname="AdaparlStageDown", alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - { labels: '{stage="decide"}', value: 1 }
          - { labels: '{stage="guard"}', value: 1 }
      - expr: sum without (alertname, alertstate, severity) (ALERTS{alertname="AdaparlWorkerNotReady", alertstate="firing"})
        eval_time: 14m
      - expr: sum without (alertname, alertstate, severity) (ALERTS{alertname="AdaparlWorkerNotReady", alertstate="firing"})
        eval_time: 16m
        exp_samples:
          - { labels: '{stage="infer", pod="infer-b"}', value: 1 }
          - { labels: '{stage="decide", pod="decide-a"}', value: 1 }

  - name: a fleet that imports needs no ingest, guard or cloud, and misses its importer
    interval: 1m
    input_series:
      - { series: 'adaparl_ready{stage="import", pod="import-a"}', values: 1x10 stale }
      - { series: 'adaparl_ready{stage="infer", pod="a"}', values: 1x30 }
      - { series: 'adaparl_ready{stage="decide", pod="a"}', values: 1x30 }
      - { series: 'adaparl_ready{stage="archive-actions", pod="a"}', values: 1x30 }
      - { series: 'adaparl_ready{stage="archive-decisions", pod="a"}', values: 1x30 }
    promql_expr_test:
      - expr: ALERTS{severity="critical"}
        eval_time: 10m
      - expr: sum without (alertname, alertstate, severity) (ALERTS{alertname="AdaparlStageDown", alertstate="firing"})
        eval_time: 18m
        exp_samples:
          - { labels: '{stage="import"}', value: 1 }

  - name: a fleet whose importer has never started has no source of readings
    interval: 1m
    input_series:
      - { series: 'adaparl_ready{stage="infer", pod="a"}', values: 1x30 }
      - { series: 'adaparl_ready{stage="decide", pod="a"}', values: 1x30 }
      - { series: 'adaparl_ready{stage="archive-actions", pod="a"}', values: 1x30 }
      - { series: 'adaparl_ready{stage="archive-decisions", pod="a"}', values: 1x30 }
    promql_expr_test:
      - expr: sum without (alertname, alertstate, severity) (ALERTS{alertname="AdaparlStageDown", alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - { labels: '{stage="ingest or import"}', value: 1 }

  - name: a stall is work that waits or no partition, and not a quiet spell
    interval: 1m
    input_series:
      - { series: 'adaparl_partitions{stage="archive-actions"}', values: 0x30 }
      - { series: 'adaparl_partitions{stage="infer"}', values: 6x30 }
      - { series: 'adaparl_lag_records{stage="infer", pod="stuck"}', values: 500x30 }
      - { series: 'adaparl_records_total{stage="infer", pod="stuck"}', values: 7x30 }
      - { series: 'adaparl_lag_records{stage="infer", pod="busy"}', values: 500x30 }
      - { series: 'adaparl_records_total{stage="infer", pod="busy"}', values: 0+900x30 }
      - { series: 'adaparl_lag_records{stage="decide", pod="quiet"}', values: 1x30 }
      - { series: 'adaparl_records_total{stage="decide", pod="quiet"}', values: 7x30 }
    promql_expr_test:
      - expr: sum without (alertname, alertstate, severity) (ALERTS{alertname="AdaparlStalled", alertstate="firing"})
        eval_time: 4m
      - expr: sum without (alertname, alertstate, severity) (ALERTS{alertname="AdaparlStalled", alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - { labels: '{stage="archive-actions"}', value: 1 }
          - { labels: '{stage="infer", pod="stuck"}', value: 1 }

  - name: lag counts over a stage's workers, and a burst passes
    interval: 1m
    input_series:
      - { series: 'adaparl_lag_records{stage="infer", pod="a"}', values: 60000x30 }
      - { series: 'adaparl_lag_records{stage="infer", pod="b"}', values: 60000x30 }
      - { series: 'adaparl_lag_records{stage="decide", pod="c"}', values: 900000x8 0x22 }
    promql_expr_test:
      - expr: sum without (alertname, alertstate, severity) (ALERTS{alertname="AdaparlLagging", alertstate="firing"})
        eval_time: 11m
        exp_samples:
          - { labels: '{stage="infer"}', value: 1 }

  - name: new losses alert, and old ones do not
    interval: 1m
    input_series:
      - { series: 'adaparl_dead_letters_total{stage="infer"}', values: 0x10 1x40 }
      - { series: 'adaparl_dead_letters_total{stage="decide"}', values: 5x50 }
      - { series: 'adaparl_skipped_steps_total{stage="infer"}', values: 0x10 3x40 }
    promql_expr_test:
      - expr: sum without (alertname, alertstate, severity) (ALERTS{alertname="AdaparlDeadLetters", alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - { labels: '{stage="infer"}', value: 1 }
      - expr: sum without (alertname, alertstate, severity) (ALERTS{alertname="AdaparlDeadLetters", alertstate="firing"})
        eval_time: 30m
      - expr: sum without (alertname, alertstate, severity) (ALERTS{alertname="AdaparlStepsSkipped", alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - { labels: '{}', value: 1 }
      - expr: sum without (alertname, alertstate, severity) (ALERTS{alertname="AdaparlStepsSkipped", alertstate="firing"})
        eval_time: 30m

  - name: one failed commit is no alert
    interval: 1m
    input_series:
      - { series: 'adaparl_commit_failures_total{stage="infer"}', values: 0x5 1x25 }
      - { series: 'adaparl_commit_failures_total{stage="decide"}', values: 0+1x30 }
    promql_expr_test:
      - expr: sum without (alertname, alertstate, severity) (ALERTS{alertname="AdaparlCommitsFailing", alertstate="firing"})
        eval_time: 12m
        exp_samples:
          - { labels: '{stage="decide"}', value: 1 }

  - name: one commit in twenty takes over five seconds
    interval: 1m
    input_series:
      - { series: 'adaparl_commit_seconds_bucket{stage="infer", le="5.0"}', values: 0+95x30 }
      - { series: 'adaparl_commit_seconds_bucket{stage="infer", le="+Inf"}', values: 0+100x30 }
      - { series: 'adaparl_commit_seconds_bucket{stage="decide", le="0.1"}', values: 0+100x30 }
      - { series: 'adaparl_commit_seconds_bucket{stage="decide", le="+Inf"}', values: 0+100x30 }
    promql_expr_test:
      - expr: sum without (alertname, alertstate, severity) (ALERTS{alertname="AdaparlCommitsSlow", alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - { labels: '{stage="infer"}', value: 1 }

  - name: a home's trouble must last
    interval: 1m
    input_series:
      - { series: 'adaparl_homes_with_alerts{stage="guard"}', values: 1x40 }
    promql_expr_test:
      - expr: sum without (alertname, alertstate, severity) (ALERTS{alertname="AdaparlHomesInTrouble", alertstate="firing"})
        eval_time: 29m
      - expr: sum without (alertname, alertstate, severity) (ALERTS{alertname="AdaparlHomesInTrouble", alertstate="firing"})
        eval_time: 31m
        exp_samples:
          - { labels: '{}', value: 1 }

  - name: leakage is a share of the whole fleet
    interval: 5m
    input_series:
      - { series: 'adaparl_users_by_mi_bits{pod="a", le="1.0"}', values: 5x30 }
      - { series: 'adaparl_users_by_mi_bits{pod="a", le="+Inf"}', values: 10x30 }
      - { series: 'adaparl_users_by_mi_bits{pod="b", le="1.0"}', values: 90x14 80x16 }
      - { series: 'adaparl_users_by_mi_bits{pod="b", le="+Inf"}', values: 90x30 }
    promql_expr_test:
      - expr: sum without (alertname, alertstate, severity) (ALERTS{alertname="AdaparlLeakageHigh", alertstate="firing"})
        eval_time: 70m
      - expr: sum without (alertname, alertstate, severity) (ALERTS{alertname="AdaparlLeakageHigh", alertstate="firing"})
        eval_time: 140m
        exp_samples:
          - { labels: '{}', value: 1 }

  - name: a failed audit alerts until the next one starts
    interval: 1m
    input_series:
      - { series: 'kube_job_created{namespace="adaparl", job_name="audit-1"}', values: 1x30 }
      - { series: 'kube_job_failed{namespace="adaparl", job_name="audit-1", condition="true"}', values: 1x30 }
      - { series: 'kube_job_created{namespace="adaparl", job_name="audit-2"}', values: _x10 2x20 }
    promql_expr_test:
      - expr: sum without (alertname, alertstate, severity) (ALERTS{alertname="AdaparlAuditFailed", alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - { labels: '{job_name="audit-1"}', value: 1 }
      - expr: sum without (alertname, alertstate, severity) (ALERTS{alertname="AdaparlAuditFailed", alertstate="firing"})
        eval_time: 15m

  - name: an audit is due every day
    interval: 5m
    input_series:
      - { series: 'kube_cronjob_status_last_schedule_time{namespace="adaparl", cronjob="audit"}', values: -171900x6 }
    promql_expr_test:
      - expr: sum without (alertname, alertstate, severity) (ALERTS{alertname="AdaparlAuditMissing", alertstate="firing"})
        eval_time: 10m
      - expr: sum without (alertname, alertstate, severity) (ALERTS{alertname="AdaparlAuditMissing", alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{}', value: 1 }

  - name: actions that are late or missing, and a roll-out that has stopped
    interval: 1m
    input_series:
      - { series: 'adaparl_action_latency_seconds_bucket{le="1.0"}', values: 0+90x40 }
      - { series: 'adaparl_action_latency_seconds_bucket{le="10.0"}', values: 0+100x40 }
      - { series: 'adaparl_action_latency_seconds_bucket{le="+Inf"}', values: 0+100x40 }
      - { series: 'adaparl_last_action_age_seconds{partition="0"}', values: 1x40 }
      - { series: 'adaparl_last_action_age_seconds{partition="1"}', values: 0+60x40 }
      - { series: 'adaparl_settings_differ{stage="decide", pod="old"}', values: 2x40 }
      - { series: 'adaparl_settings_differ{stage="decide", pod="new"}', values: 0x40 }
    promql_expr_test:
      - expr: sum without (alertname, alertstate, severity) (ALERTS{alertname="AdaparlActionsLate", alertstate="firing"})
        eval_time: 9m
      - expr: sum without (alertname, alertstate, severity) (ALERTS{alertname="AdaparlActionsLate", alertstate="firing"})
        eval_time: 16m
        exp_samples: [{ labels: '{}', value: 1 }]
      - expr: sum without (alertname, alertstate, severity) (ALERTS{alertname="AdaparlPartitionSilent", alertstate="firing"})
        eval_time: 14m
      - expr: sum without (alertname, alertstate, severity) (ALERTS{alertname="AdaparlPartitionSilent", alertstate="firing"})
        eval_time: 17m
        exp_samples: [{ labels: '{partition="1"}', value: 1 }]
      - expr: sum without (alertname, alertstate, severity) (ALERTS{alertname="AdaparlSettingsDiffer", alertstate="firing"})
        eval_time: 29m
      - expr: sum without (alertname, alertstate, severity) (ALERTS{alertname="AdaparlSettingsDiffer", alertstate="firing"})
        eval_time: 31m
        exp_samples: [{ labels: '{stage="decide", pod="old"}', value: 1 }]
