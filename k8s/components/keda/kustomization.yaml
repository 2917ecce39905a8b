# Scales infer and decide on their lag, with KEDA 2.13 or later. It needs the strimzi component.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - login.yaml
  - scalers.yaml
