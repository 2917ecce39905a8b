# All that may see a person's readings or state.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: adaparl
resources:
  - network.yaml
  - topics.yaml
  - ingest.yaml
  - import.yaml
  - infer.yaml
  - decide.yaml
  - archive.yaml
  - guard.yaml
  - audit.yaml
configMapGenerator:
  - { name: fleet, envs: [fleet.env] }
  - { name: audit, envs: [audit.env] }
  - { name: audit-script, files: [audit.sh] }
