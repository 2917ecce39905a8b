# Nothing comes in, and our pods reach only DNS, until another policy allows more.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: nothing-in
spec:
  podSelector: {}
  policyTypes: [Ingress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: only-dns-out
spec:
  # Not every pod: an operator's pods in this namespace need the API server.
  podSelector:
    matchLabels: { app.kubernetes.io/name: adaparl }
  policyTypes: [Egress]
  egress:
    - to:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: kube-system }
      ports:
        - { port: 53, protocol: UDP }
        - { port: 53, protocol: TCP }
