apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: kafka
  namespace: adaparl
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: kafka }
  template:
    metadata:
      labels: { app.kubernetes.io/name: kafka }
    spec:
      automountServiceAccountToken: false
      # The image would take the Service's KAFKA_PORT for a setting.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: kafka
          image: apache/kafka:4.1.2
          envFrom:
            - configMapRef: { name: kafka }
          env:
            - name: KAFKA_LISTENERS
              value: CLIENT://:9092,INTERNAL://localhost:9091,CONTROLLER://localhost:9093
            - name: KAFKA_ADVERTISED_LISTENERS
              value: CLIENT://kafka.adaparl.svc:9092,INTERNAL://localhost:9091
            - name: PASSWORD
              valueFrom:
                secretKeyRef: { name: kafka, key: password }
            - name: KAFKA_LISTENER_NAME_CLIENT_PLAIN_SASL_JAAS_CONFIG
              value: >-
                org.apache.kafka.common.security.plain.PlainLoginModule required
                user_adaparl="$(PASSWORD)" user_cloud="development";
          lifecycle:
            postStart:
              exec: { command: [sh, /etc/acls/acls.sh, "localhost:9091"] }
          ports:
            - { name: kafka, containerPort: 9092 }
          readinessProbe:
            tcpSocket: { port: kafka }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          resources:
            requests: { cpu: 250m, memory: 768Mi }
            limits: { memory: 1Gi }
          volumeMounts:
            - { name: data, mountPath: /var/lib/kafka/data }
            - { name: acls, mountPath: /etc/acls, readOnly: true }
      volumes:
        - name: acls
          configMap: { name: kafka-acls }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 5Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: kafka
  namespace: adaparl
spec:
  selector: { app.kubernetes.io/name: kafka }
  ports:
    - { name: kafka, port: 9092 }
