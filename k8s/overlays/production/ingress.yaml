# ingest has no TLS of its own, so the ingress controller ends it.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: ingest
  namespace: adaparl
spec:
  tls:
    - { hosts: [ingest.example], secretName: ingest-tls }
  rules:
    - host: ingest.example
      http:
        paths:
          - path: /v1/homes
            pathType: Prefix
            backend:
              service: { name: ingest, port: { name: http } }
