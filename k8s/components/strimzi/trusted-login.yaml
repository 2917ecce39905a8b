# Strimzi makes both Secrets.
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
                secretKeyRef: { name: adaparl, key: password }
          volumeMounts:
            - { name: kafka-ca, mountPath: /etc/kafka, readOnly: true }
      volumes:
        - name: kafka-ca
          secret:
            secretName: adaparl-cluster-ca-cert
            items: [{ key: ca.crt, path: ca.crt }]
