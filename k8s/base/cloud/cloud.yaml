apiVersion: apps/v1
kind: Deployment
metadata:
  name: cloud
spec:
  selector:
    matchLabels: { app.kubernetes.io/component: cloud }
  template:
    metadata:
      labels: { app.kubernetes.io/component: cloud }
    spec:
      containers:
        - name: adaparl
          args: [cloud]
          envFrom:
            - configMapRef: { name: cloud }
