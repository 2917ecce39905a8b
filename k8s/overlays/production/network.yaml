apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ingest-from-the-ingress
  namespace: adaparl
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/component: ingest }
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: ingress }
      ports: [{ port: 8470 }]
---
# This and the next allow a port at any address. Narrow each with a `to`.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-mqtt
  namespace: adaparl
spec:
  podSelector:
    matchExpressions:
      - { key: app.kubernetes.io/component, operator: In, values: [ingest, guard] }
  policyTypes: [Egress]
  egress:
    - ports: [{ port: 8883 }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-s3
  namespace: adaparl
spec:
  podSelector:
    matchExpressions:
      - { key: app.kubernetes.io/component, operator: In, values: [archive, audit] }
  policyTypes: [Egress]
  egress:
    - ports: [{ port: 443 }]
