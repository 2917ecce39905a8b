# The archiver and the audit share it, which ReadWriteOnce allows on one node.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: archive
  namespace: adaparl
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: { storage: 5Gi }
