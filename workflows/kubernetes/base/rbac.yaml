apiVersion: v1
kind: ServiceAccount
metadata:
  name: foresail
---
# Charts may hold anything, roles included, so this is the right that helm-controller has too.
# The overlay `least-privilege` does without it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: foresail
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cluster-admin
subjects:
  - kind: ServiceAccount
    name: foresail
