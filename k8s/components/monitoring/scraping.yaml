apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: adaparl
  namespace: adaparl
spec:
  namespaceSelector:
    matchNames: [adaparl, adaparl-cloud]
  selector:
    matchLabels: { app.kubernetes.io/name: adaparl }
  podMetricsEndpoints:
    - { port: monitor, path: /metrics, interval: 30s }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: metrics-from-prometheus
  namespace: adaparl
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: adaparl }
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: monitoring }
      ports: [{ port: 9464 }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: metrics-from-prometheus
  namespace: adaparl-cloud
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: adaparl }
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: monitoring }
      ports: [{ port: 9464 }]
