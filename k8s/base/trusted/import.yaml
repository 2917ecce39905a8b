# It runs once `components/import` names a topic.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: import
spec:
  replicas: 0
  selector:
    matchLabels: { app.kubernetes.io/component: import }
  template:
    metadata:
      labels: { app.kubernetes.io/component: import }
    spec:
      containers:
        - name: adaparl
          args: [serve, --stage, import]
          envFrom:
            - configMapRef: { name: fleet }
