# What must outlast `kubectl delete -k overlays/production`. Deleting this deletes every learner.
# Kafka, from Strimzi 0.49 or later, lies in the trusted namespace, since it holds readings.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../namespaces
  - cluster.yaml
  - topics.yaml
