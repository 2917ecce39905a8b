# What the long-running commands share.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  # A new worker is ready before the group has given it partitions to restore.
  minReadySeconds: 15
  template:
    spec:
      # A worker ends within 8 seconds of SIGTERM.
      terminationGracePeriodSeconds: 15
      containers:
        - name: adaparl
          env:
            - { name: ADAPARL_MONITOR__LISTEN, value: "0.0.0.0:9464" }
            - { name: ADAPARL_LOG_FORMAT, value: json }
          ports:
            - { name: monitor, containerPort: 9464 }
          # A restoring worker is alive, so a long restore needs no startup probe.
          livenessProbe:
            httpGet: { path: /livez, port: monitor }
            timeoutSeconds: 3
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: monitor }
            timeoutSeconds: 3
            periodSeconds: 5
