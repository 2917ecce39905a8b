# Strimzi writes the brokers' side of these, from each listener's networkPolicyPeers.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-kafka
  namespace: adaparl
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: adaparl }
    matchExpressions:
      - { key: app.kubernetes.io/component, operator: NotIn, values: [audit] }
  policyTypes: [Egress]
  egress:
    - to:
        - podSelector:
            matchLabels: { strimzi.io/name: adaparl-kafka }
      ports: [{ port: 9093 }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-kafka
  namespace: adaparl-cloud
spec:
  podSelector: {}
  policyTypes: [Egress]
  egress:
    - to:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: adaparl }
          podSelector:
            matchLabels: { strimzi.io/name: adaparl-kafka }
      ports: [{ port: 9094 }]
