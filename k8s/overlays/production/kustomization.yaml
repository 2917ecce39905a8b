# Needs storage/production, KEDA and the Prometheus Operator. docs/kubernetes.md lists the names to replace.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
  - budgets.yaml
  - ingress.yaml
  - network.yaml
components:
  - ../../components/strimzi
  - ../../components/keda
  - ../../components/monitoring
  - ../../components/standby
  # - ../../components/import
images:
  - { name: adaparl, newName: registry.example/adaparl, newTag: 0.3.0 }
configMapGenerator:
  - { name: archive, namespace: adaparl, literals: [ARCHIVE=s3://archive/fleet] }
  - { name: fleet, namespace: adaparl, behavior: merge, literals: [ADAPARL_KAFKA__MAX_USERS=220000] }
  - { name: homes, namespace: adaparl, files: [homes.toml] }
patches:
  - path: sizes.yaml
  - path: spread.yaml
    target: { kind: Deployment }
  - path: mqtt-login.yaml
    target: { kind: StatefulSet }
  - path: shared-reports.yaml
  # envFrom has no merge key, so these two add to the list by its path.
  - target: { kind: Deployment, name: archive }
    patch: |-
      - { op: add, path: /spec/template/spec/containers/0/envFrom/-, value: { secretRef: { name: s3 } } }
  - target: { kind: CronJob, name: audit }
    patch: |-
      - op: add
        path: /spec/jobTemplate/spec/template/spec/containers/0/envFrom/-
        value: { secretRef: { name: s3 } }
