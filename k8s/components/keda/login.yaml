# KEDA may see offsets, and no record.
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: scaler
  namespace: adaparl
  labels: { strimzi.io/cluster: adaparl }
spec:
  authentication: { type: scram-sha-512 }
  authorization:
    type: simple
    acls:
      - resource: { type: topic, name: adaparl., patternType: prefix }
        operations: [Describe]
      - resource: { type: group, name: adaparl., patternType: prefix }
        operations: [Describe]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: scaler
  namespace: adaparl
data:
  tls: enable
  sasl: scram_sha512
  username: scaler
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: scaler
  namespace: adaparl
spec:
  configMapTargetRef:
    - { parameter: tls, name: scaler, key: tls }
    - { parameter: sasl, name: scaler, key: sasl }
    - { parameter: username, name: scaler, key: username }
  secretTargetRef:
    - { parameter: password, name: scaler, key: password }
    - { parameter: ca, name: adaparl-cluster-ca-cert, key: ca.crt }
