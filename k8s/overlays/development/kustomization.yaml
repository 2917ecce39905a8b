# For a cluster of one node, with no operators. Apply storage/development first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
  - kafka.yaml
  - mosquitto.yaml
  - network.yaml
images:
  - { name: adaparl, newTag: 0.3.0 }
configMapGenerator:
  - name: fleet
    namespace: adaparl
    behavior: merge
    literals:
      - ADAPARL_KAFKA__BROKERS=kafka.adaparl.svc:9092
      - ADAPARL_KAFKA__CLIENT__SECURITY__PROTOCOL=SASL_PLAINTEXT
      - ADAPARL_KAFKA__CLIENT__SASL__MECHANISM=PLAIN
      - ADAPARL_KAFKA__CLIENT__SASL__USERNAME=adaparl
      - ADAPARL_ARCHIVE__FLUSH_SECONDS=60
  - name: cloud
    namespace: adaparl-cloud
    behavior: merge
    envs: [cloud-login.env]
    literals: [ADAPARL_KAFKA__BROKERS=kafka.adaparl.svc:9092]
  - { name: archive, namespace: adaparl, literals: [ARCHIVE=/archive/fleet] }
  - { name: homes, namespace: adaparl, files: [homes.toml] }
  - { name: kafka, namespace: adaparl, envs: [kafka.env] }
  - { name: kafka-acls, namespace: adaparl, files: [acls.sh] }
  - { name: mosquitto, namespace: adaparl, files: [mosquitto.conf] }
patches:
  - path: archive-mounts.yaml
  - path: trusted-login.yaml
    target:
      namespace: adaparl
      kind: Deployment|StatefulSet|Job
      labelSelector: app.kubernetes.io/name=adaparl
