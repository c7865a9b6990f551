apiVersion: v1
kind: ServiceAccount
metadata:
  name: foresail
---
# Charts may hold anything, roles included, so this is the right that helm-controller has too.
# docs/cronjob.md lists the few that are needed if every release names a `serviceAccountName`.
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
