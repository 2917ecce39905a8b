# What must outlast `kubectl delete -k overlays/development`. Deleting this deletes every learner.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../namespaces
  - archive-volume.yaml
