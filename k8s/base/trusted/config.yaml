# Makes fleet.env the fleet's settings. The running pods are given none, and follow with no restart.
apiVersion: batch/v1
kind: Job
metadata:
  name: config
spec:
  # The topics may not exist yet.
  backoffLimit: 12
  # A Job cannot be changed, so it makes way for the next one.
  ttlSecondsAfterFinished: 300
  template:
    metadata:
      labels: { app.kubernetes.io/component: config }
    spec:
      restartPolicy: Never
      containers:
        - name: adaparl
          args: [config, apply]
          envFrom:
            - configMapRef: { name: fleet }
            - configMapRef: { name: settings }
