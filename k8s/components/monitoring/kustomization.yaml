# For the Prometheus Operator, and for a Grafana that loads ConfigMaps labelled grafana_dashboard.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - scraping.yaml
  - alerts.yaml
configMapGenerator:
  - name: dashboard
    namespace: adaparl
    files: [adaparl.json=dashboard.json]
    options:
      disableNameSuffixHash: true
      labels: { grafana_dashboard: "1" }
