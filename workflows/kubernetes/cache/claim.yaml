apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: foresail-cache
spec:
  # Shards may run on several nodes at once, and need ReadWriteMany.
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 2Gi
