apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      containers:
        - name: adaparl
          env:
            - name: ADAPARL_KAFKA__CLIENT__SASL__PASSWORD
              valueFrom:
                secretKeyRef: { name: kafka, key: password }
