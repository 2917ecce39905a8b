# All that may see a person's readings or state.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: adaparl
resources:
  - network.yaml
  - topics.yaml
  - config.yaml
  - ingest.yaml
  - import.yaml
  - infer.yaml
  - decide.yaml
  - archive.yaml
  - guard.yaml
  - audit.yaml
configMapGenerator:
  # Addresses and limits, which an overlay adds. Every pod gets these.
  - { name: fleet }
  - { name: settings, envs: [fleet.env] }
  - { name: audit, envs: [audit.env] }
  - { name: audit-script, files: [audit.sh] }
