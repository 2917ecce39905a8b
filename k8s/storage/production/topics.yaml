# What `adaparl topics --set kafka.partitions=24` creates. Only a backup and a restore change the partitions.
# Strimzi deletes a topic with its KafkaTopic, and the changelogs are the only copy of every learner.
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: adaparl.sensor-events
  namespace: adaparl
  labels: { strimzi.io/cluster: adaparl }
spec:
  partitions: 24
  config:
    cleanup.policy: delete
    message.timestamp.type: LogAppendTime
    retention.ms: 604800000
    segment.ms: 86400000
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: adaparl.observations
  namespace: adaparl
  labels: { strimzi.io/cluster: adaparl }
spec:
  partitions: 24
  config:
    cleanup.policy: delete
    message.timestamp.type: LogAppendTime
    retention.ms: 604800000
    segment.ms: 86400000
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: adaparl.actions
  namespace: adaparl
  labels: { strimzi.io/cluster: adaparl }
spec:
  partitions: 24
  config:
    cleanup.policy: delete
    message.timestamp.type: CreateTime
    retention.ms: 604800000
    segment.ms: 86400000
    message.timestamp.after.max.ms: "9223372036854775807"
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: adaparl.decisions
  namespace: adaparl
  labels: { strimzi.io/cluster: adaparl }
spec:
  partitions: 24
  config:
    cleanup.policy: delete
    message.timestamp.type: LogAppendTime
    retention.ms: 604800000
    segment.ms: 86400000
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: adaparl.controls
  namespace: adaparl
  labels: { strimzi.io/cluster: adaparl }
spec:
  partitions: 24
  config:
    cleanup.policy: delete
    message.timestamp.type: LogAppendTime
    retention.ms: 604800000
    segment.ms: 86400000
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: adaparl.infer-changelog
  namespace: adaparl
  labels: { strimzi.io/cluster: adaparl }
spec:
  partitions: 24
  config:
    cleanup.policy: compact
    message.timestamp.type: LogAppendTime
    segment.bytes: 67108864
    segment.ms: 3600000
    max.compaction.lag.ms: 86400000
    delete.retention.ms: 86400000
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: adaparl.decide-changelog
  namespace: adaparl
  labels: { strimzi.io/cluster: adaparl }
spec:
  partitions: 24
  config:
    cleanup.policy: compact
    message.timestamp.type: LogAppendTime
    segment.bytes: 67108864
    segment.ms: 3600000
    max.compaction.lag.ms: 86400000
    delete.retention.ms: 86400000
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: adaparl.dead-letters
  namespace: adaparl
  labels: { strimzi.io/cluster: adaparl }
spec:
  partitions: 1
  config:
    cleanup.policy: delete
    message.timestamp.type: LogAppendTime
    retention.ms: 604800000
    segment.ms: 86400000
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: adaparl.erasures
  namespace: adaparl
  labels: { strimzi.io/cluster: adaparl }
spec:
  partitions: 1
  config:
    cleanup.policy: delete
    message.timestamp.type: LogAppendTime
    retention.ms: 777600000
    segment.ms: 86400000
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: adaparl.fleet
  namespace: adaparl
  labels: { strimzi.io/cluster: adaparl }
spec:
  partitions: 1
  config:
    cleanup.policy: compact
    message.timestamp.type: LogAppendTime
    segment.bytes: 67108864
    segment.ms: 3600000
    max.compaction.lag.ms: 86400000
    delete.retention.ms: 86400000
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: adaparl.homes
  namespace: adaparl
  labels: { strimzi.io/cluster: adaparl }
spec:
  partitions: 1
  config:
    cleanup.policy: compact
    message.timestamp.type: LogAppendTime
    segment.bytes: 67108864
    segment.ms: 3600000
    max.compaction.lag.ms: 86400000
    delete.retention.ms: 86400000
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: adaparl.guard-changelog
  namespace: adaparl
  labels: { strimzi.io/cluster: adaparl }
spec:
  partitions: 24
  config:
    cleanup.policy: compact
    message.timestamp.type: LogAppendTime
    segment.bytes: 67108864
    segment.ms: 3600000
    max.compaction.lag.ms: 86400000
    delete.retention.ms: 86400000
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: adaparl.import-changelog
  namespace: adaparl
  labels: { strimzi.io/cluster: adaparl }
spec:
  partitions: 1
  config:
    cleanup.policy: compact
    message.timestamp.type: LogAppendTime
    segment.bytes: 67108864
    segment.ms: 3600000
    max.compaction.lag.ms: 86400000
    delete.retention.ms: 86400000
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: adaparl.outcomes
  namespace: adaparl
  labels: { strimzi.io/cluster: adaparl }
spec:
  partitions: 1
  config:
    cleanup.policy: compact
    message.timestamp.type: LogAppendTime
    segment.bytes: 67108864
    segment.ms: 3600000
    max.compaction.lag.ms: 86400000
    delete.retention.ms: 86400000
