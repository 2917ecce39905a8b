# Deleting a namespace deletes every volume and Secret in it, the key included.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - trusted.yaml
  - cloud.yaml
