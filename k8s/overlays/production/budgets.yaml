# ingest and guard have none: a budget on a single pod would block every drain of its node.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: infer
  namespace: adaparl
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/component: infer }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: decide
  namespace: adaparl
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/component: decide }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: archive
  namespace: adaparl
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/component: archive }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: cloud
  namespace: adaparl-cloud
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/component: cloud }
