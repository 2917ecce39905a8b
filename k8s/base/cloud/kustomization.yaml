# Outside the trust boundary. A pod cannot read another namespace's Secrets, so the key is out of its reach.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: adaparl-cloud
resources:
  - network.yaml
  - cloud.yaml
configMapGenerator:
  - { name: cloud, envs: [cloud.env] }
