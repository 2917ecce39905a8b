# A pod for each shard of the users. The last also merges the shards and applies the gate: see audit.sh.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: audit
spec:
  # Every shard must start on the same UTC day, or the merge refuses them.
  schedule: "30 0 * * *"
  timeZone: Etc/UTC
  startingDeadlineSeconds: 21600
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      completionMode: Indexed
      completions: 2
      # At least two, so that a shard can be tried again while the last one waits for it.
      parallelism: 2
      activeDeadlineSeconds: 43200
      backoffLimit: 4
      podFailurePolicy:
        rules:
          - action: Ignore
            onPodConditions: [{ type: DisruptionTarget, status: "True" }]
          # Bad input, a failed gate and an undecided one would all come out the same again.
          - action: FailJob
            onExitCodes: { operator: In, values: [2, 3, 4] }
      template:
        metadata:
          labels: { app.kubernetes.io/component: audit }
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          containers:
            - name: adaparl
              image: adaparl
              command: [sh, /etc/audit/audit.sh]
              envFrom:
                - configMapRef: { name: fleet }
                - configMapRef: { name: settings }
                - configMapRef: { name: archive }
                - configMapRef: { name: audit }
              env:
                # The same as `completions`.
                - { name: SHARDS, value: "2" }
                - { name: REPORTS, value: /reports }
                - { name: TMPDIR, value: /scratch }
                - name: JOB_NAME
                  valueFrom:
                    fieldRef: { fieldPath: "metadata.labels['batch.kubernetes.io/job-name']" }
              terminationMessagePolicy: FallbackToLogsOnError
              resources:
                requests: { cpu: 250m, memory: 256Mi }
                limits: { memory: 512Mi }
              volumeMounts:
                - { name: script, mountPath: /etc/audit, readOnly: true }
                - { name: reports, mountPath: /reports }
                - { name: scratch, mountPath: /scratch }
          volumes:
            - name: script
              configMap: { name: audit-script }
            - name: reports
              persistentVolumeClaim: { claimName: reports }
            - name: scratch
              emptyDir: {}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: reports
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: { storage: 1Gi }
