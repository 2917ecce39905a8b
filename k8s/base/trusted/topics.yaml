# Creates the topics or, where an operator does that, checks them. Its log has the ACLs.
apiVersion: batch/v1
kind: Job
metadata:
  name: topics
spec:
  # Kafka may still be starting.
  backoffLimit: 12
  # A Job cannot be changed, so it makes way for the next one.
  ttlSecondsAfterFinished: 300
  template:
    metadata:
      labels: { app.kubernetes.io/component: topics }
    spec:
      restartPolicy: Never
      containers:
        - name: adaparl
          args: [topics]
          envFrom:
            - configMapRef: { name: fleet }
            - configMapRef: { name: settings }
