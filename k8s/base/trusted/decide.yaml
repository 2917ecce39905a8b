apiVersion: apps/v1
kind: Deployment
metadata:
  name: decide
spec:
  selector:
    matchLabels: { app.kubernetes.io/component: decide }
  template:
    metadata:
      labels: { app.kubernetes.io/component: decide }
    spec:
      containers:
        - name: adaparl
          args: [serve, --stage, decide]
          envFrom:
            - configMapRef: { name: fleet }
          env:
            - name: ADAPARL_KEY
              valueFrom:
                secretKeyRef: { name: key, key: key }
