# Every size of this overlay, for 200,000 homes under `schedule`. Kafka's are in storage/production/cluster.yaml,
# and the replicas of ingest, guard and cloud in components/standby.
# dev/checks/fleet_benchmark.py holds each process against them with every home, as when it is the last one left.
# dev/checks/audit_benchmark.py does so for the audit, whose last pod merges every home's scores.
# There is no CPU limit, which would slow a restore.
apiVersion: apps/v1
kind: Deployment
metadata: { name: infer, namespace: adaparl }
spec:
  template:
    spec:
      containers:
        - name: adaparl
          resources:
            requests: { cpu: 250m, memory: 512Mi }
            limits: { memory: 1Gi }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: decide, namespace: adaparl }
spec:
  template:
    spec:
      containers:
        - name: adaparl
          resources:
            requests: { cpu: 250m, memory: 512Mi }
            limits: { memory: 1Gi }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: archive, namespace: adaparl }
spec:
  replicas: 2
  template:
    spec:
      containers:
        - name: adaparl
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 1Gi }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: cloud, namespace: adaparl-cloud }
spec:
  template:
    spec:
      containers:
        - name: adaparl
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 256Mi }
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: ingest, namespace: adaparl }
spec:
  template:
    spec:
      containers:
        - name: adaparl
          resources:
            requests: { cpu: 250m, memory: 384Mi }
            limits: { memory: 1Gi }
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: guard, namespace: adaparl }
spec:
  template:
    spec:
      containers:
        - name: adaparl
          resources:
            requests: { cpu: 250m, memory: 1Gi }
            limits: { memory: 2Gi }
---
apiVersion: batch/v1
kind: CronJob
metadata: { name: audit, namespace: adaparl }
spec:
  jobTemplate:
    spec:
      completions: 4
      parallelism: 4
      template:
        spec:
          containers:
            - name: adaparl
              env:
                - { name: SHARDS, value: "4" }
                - { name: RAYON_NUM_THREADS, value: "2" }
              resources:
                requests: { cpu: "2", memory: 1Gi }
                limits: { memory: 2Gi }
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: reports, namespace: adaparl }
spec:
  resources:
    requests: { storage: 50Gi }
