# An overlay adds where Kafka, the MQTT broker and the archive are.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - trusted
  - cloud
labels:
  - pairs:
      app.kubernetes.io/name: adaparl
    includeTemplates: true
patches:
  - path: every-workload.yaml
    target:
      kind: Deployment|StatefulSet|Job
  - path: every-service.yaml
    target:
      kind: Deployment|StatefulSet
# A CronJob keeps its pod at another path, which the patch cannot reach.
replacements:
  - source: { kind: Job, name: topics, fieldPath: spec.template.spec.securityContext }
    targets:
      - select: { kind: CronJob }
        fieldPaths: [spec.jobTemplate.spec.template.spec.securityContext]
        options: { create: true }
  - source: { kind: Job, name: topics, fieldPath: spec.template.spec.containers.0.securityContext }
    targets:
      - select: { kind: CronJob }
        fieldPaths: [spec.jobTemplate.spec.template.spec.containers.0.securityContext]
        options: { create: true }
