apiVersion: apps/v1
kind: Deployment
metadata:
  name: mosquitto
  namespace: adaparl
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: mosquitto }
  template:
    metadata:
      labels: { app.kubernetes.io/name: mosquitto }
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1883
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: mosquitto
          image: eclipse-mosquitto:2
          command: [mosquitto, -c, /mosquitto/config/mosquitto.conf]
          ports:
            - { name: mqtt, containerPort: 1883 }
          readinessProbe:
            tcpSocket: { port: mqtt }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          resources:
            requests: { cpu: 10m, memory: 16Mi }
            limits: { memory: 64Mi }
          volumeMounts:
            - { name: config, mountPath: /mosquitto/config, readOnly: true }
      volumes:
        - name: config
          configMap: { name: mosquitto }
---
apiVersion: v1
kind: Service
metadata:
  name: mosquitto
  namespace: adaparl
spec:
  selector: { app.kubernetes.io/name: mosquitto }
  ports:
    - { name: mqtt, port: 1883 }
