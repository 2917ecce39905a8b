apiVersion: apps/v1
kind: Deployment
metadata:
  name: infer
spec:
  selector:
    matchLabels: { app.kubernetes.io/component: infer }
  template:
    metadata:
      labels: { app.kubernetes.io/component: infer }
    spec:
      containers:
        - name: adaparl
          args: [serve, --stage, infer]
          envFrom:
            - configMapRef: { name: fleet }
          env:
            - name: ADAPARL_KEY
              valueFrom:
                secretKeyRef: { name: key, key: key }
