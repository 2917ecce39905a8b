apiVersion: apps/v1
kind: Deployment
metadata:
  name: archive
spec:
  selector:
    matchLabels: { app.kubernetes.io/component: archive }
  template:
    metadata:
      labels: { app.kubernetes.io/component: archive }
    spec:
      containers:
        - name: adaparl
          args: [serve, --stage, archive, --out, $(ARCHIVE)]
          envFrom:
            - configMapRef: { name: fleet }
            - configMapRef: { name: archive }
