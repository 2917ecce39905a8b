# The audit's shards run on several nodes.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: reports
  namespace: adaparl
spec:
  accessModes: [ReadWriteMany]
