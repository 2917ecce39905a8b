# Strimzi makes its Secrets in the trusted namespace, so the cloud is handed a copy of these two values.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cloud
  namespace: adaparl-cloud
spec:
  template:
    spec:
      containers:
        - name: adaparl
          env:
            - name: ADAPARL_KAFKA__CLIENT__SASL__PASSWORD
              valueFrom:
                secretKeyRef: { name: kafka, key: password }
          volumeMounts:
            - { name: kafka-ca, mountPath: /etc/kafka, readOnly: true }
      volumes:
        - name: kafka-ca
          secret:
            secretName: kafka
            items: [{ key: ca.crt, path: ca.crt }]
