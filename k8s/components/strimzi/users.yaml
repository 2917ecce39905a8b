# The ACLs that `adaparl topics` prints.
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: adaparl
  namespace: adaparl
  labels: { strimzi.io/cluster: adaparl }
spec:
  authentication: { type: scram-sha-512 }
  authorization:
    type: simple
    acls:
      - resource: { type: topic, name: adaparl., patternType: prefix }
        operations: [Read, Write, DescribeConfigs]
      - resource: { type: group, name: adaparl., patternType: prefix }
        operations: [Read]
      - resource: { type: transactionalId, name: adaparl., patternType: prefix }
        operations: [Write]
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: cloud
  namespace: adaparl
  labels: { strimzi.io/cluster: adaparl }
spec:
  authentication: { type: scram-sha-512 }
  authorization:
    type: simple
    acls:
      - resource: { type: topic, name: adaparl.actions, patternType: literal }
        operations: [Read]
      - resource: { type: topic, name: adaparl.controls, patternType: literal }
        operations: [Write]
      - resource: { type: group, name: adaparl.cloud, patternType: literal }
        operations: [Read]
