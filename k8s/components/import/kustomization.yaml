# For a platform that has its own homes and cloud: readings come from a topic of JSON, and actions go to another.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - { name: settings, namespace: adaparl, behavior: merge, envs: [import.env] }
# One imports, and the other stands by.
replicas:
  - { name: import, count: 2 }
  - { name: ingest, count: 0 }
  - { name: guard, count: 0 }
  - { name: cloud, count: 0 }
