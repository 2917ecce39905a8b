# A second replica of each service that faces the homes or the cloud. This is a component, since an overlay's own
# patches would come after components/import, which turns these services off.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
replicas:
  - { name: ingest, count: 2 }
  - { name: guard, count: 2 }
  - { name: cloud, count: 2 }
