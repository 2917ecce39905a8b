# Slow in both directions: a partition that moves must be restored, which itself causes lag.
# Never to zero, since infer writes the ticks. `version` is the protocol's: KEDA's default predates Kafka 4's oldest.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: infer
  namespace: adaparl
spec:
  scaleTargetRef: { name: infer }
  minReplicaCount: 2
  maxReplicaCount: 12
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleUp:
          stabilizationWindowSeconds: 120
          policies: [{ type: Pods, value: 2, periodSeconds: 120 }]
        scaleDown:
          stabilizationWindowSeconds: 1800
          policies: [{ type: Pods, value: 1, periodSeconds: 600 }]
  triggers:
    - type: kafka
      authenticationRef: { name: scaler }
      metadata:
        bootstrapServers: adaparl-kafka-bootstrap.adaparl.svc:9093
        consumerGroup: adaparl.infer
        topic: adaparl.sensor-events
        lagThreshold: "5000"
        version: 3.6.0
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: decide
  namespace: adaparl
spec:
  scaleTargetRef: { name: decide }
  minReplicaCount: 2
  maxReplicaCount: 12
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleUp:
          stabilizationWindowSeconds: 120
          policies: [{ type: Pods, value: 2, periodSeconds: 120 }]
        scaleDown:
          stabilizationWindowSeconds: 1800
          policies: [{ type: Pods, value: 1, periodSeconds: 600 }]
  triggers:
    - type: kafka
      authenticationRef: { name: scaler }
      metadata:
        bootstrapServers: adaparl-kafka-bootstrap.adaparl.svc:9093
        consumerGroup: adaparl.decide
        topic: adaparl.observations
        lagThreshold: "5000"
        version: 3.6.0
