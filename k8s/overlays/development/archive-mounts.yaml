apiVersion: apps/v1
kind: Deployment
metadata:
  name: archive
  namespace: adaparl
spec:
  template:
    spec:
      containers:
        - name: adaparl
          volumeMounts:
            - { name: archive, mountPath: /archive }
      volumes:
        - name: archive
          persistentVolumeClaim: { claimName: archive }
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: audit
  namespace: adaparl
spec:
  jobTemplate:
    spec:
      template:
        spec:
          containers:
            - name: adaparl
              volumeMounts:
                - { name: archive, mountPath: /archive, readOnly: true }
          volumes:
            - name: archive
              persistentVolumeClaim: { claimName: archive }
