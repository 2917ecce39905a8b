# For a cluster of one node, with no operators. Kafka has no logins here, so nothing keeps the cloud to its topics.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
  - kafka.yaml
  - mosquitto.yaml
  - archive-volume.yaml
  - network.yaml
images:
  - { name: adaparl, newTag: 0.1.0 }
configMapGenerator:
  - name: fleet
    namespace: adaparl
    behavior: merge
    literals:
      - ADAPARL_KAFKA__BROKERS=kafka.adaparl.svc:9092
      - ADAPARL_ARCHIVE__FLUSH_SECONDS=60
  - name: cloud
    namespace: adaparl-cloud
    behavior: merge
    literals: [ADAPARL_KAFKA__BROKERS=kafka.adaparl.svc:9092]
  - { name: archive, namespace: adaparl, literals: [ARCHIVE=/archive/fleet] }
  - { name: homes, namespace: adaparl, files: [homes.toml] }
  - { name: kafka, namespace: adaparl, envs: [kafka.env] }
  - { name: mosquitto, namespace: adaparl, files: [mosquitto.conf] }
patches:
  - path: archive-mounts.yaml
