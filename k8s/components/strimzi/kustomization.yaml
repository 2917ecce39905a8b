# TLS, logins and ACLs for the Kafka of storage/production.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - users.yaml
  - network.yaml
configMapGenerator:
  - name: fleet
    namespace: adaparl
    behavior: merge
    envs: [client.env]
    literals:
      - ADAPARL_KAFKA__BROKERS=adaparl-kafka-bootstrap.adaparl.svc:9093
      - ADAPARL_KAFKA__CLIENT__SASL__USERNAME=adaparl
      - ADAPARL_KAFKA__PARTITIONS=24
  - name: cloud
    namespace: adaparl-cloud
    behavior: merge
    envs: [client.env]
    literals:
      - ADAPARL_KAFKA__BROKERS=adaparl-kafka-bootstrap.adaparl.svc:9094
      - ADAPARL_KAFKA__CLIENT__SASL__USERNAME=cloud
patches:
  - path: trusted-login.yaml
    target: { namespace: adaparl, kind: Deployment|StatefulSet|Job }
  - path: cloud-login.yaml
