# Replicas share the registered homes. Those of homes.toml need one replica, whose folder holds their MQTT session.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: ingest
spec:
  replicas: 1
  selector:
    matchLabels: { app.kubernetes.io/component: ingest }
  template:
    metadata:
      labels: { app.kubernetes.io/component: ingest }
    spec:
      containers:
        - name: adaparl
          args: [ingest, --config, /etc/adaparl/homes.toml, --state, /data/state]
          envFrom:
            - configMapRef: { name: fleet }
          env:
            - { name: ADAPARL_HTTP__LISTEN, value: "0.0.0.0:8470" }
            # The Service below is the cluster's own. Whatever brings it outside must add TLS.
            - { name: ADAPARL_HTTP__ALLOW_PLAIN_TOKENS, value: "true" }
          ports:
            - { name: http, containerPort: 8470 }
          volumeMounts:
            - { name: homes, mountPath: /etc/adaparl, readOnly: true }
            - { name: state, mountPath: /data }
            - { name: tokens, mountPath: /etc/tokens, readOnly: true }
      volumes:
        - name: homes
          configMap: { name: homes }
        - name: tokens
          secret: { secretName: tokens, optional: true }
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 1Gi }
---
# Plain HTTP. Whatever brings it outside the cluster must add TLS.
apiVersion: v1
kind: Service
metadata:
  name: ingest
spec:
  selector: { app.kubernetes.io/component: ingest }
  ports:
    - { name: http, port: 8470, targetPort: http }
