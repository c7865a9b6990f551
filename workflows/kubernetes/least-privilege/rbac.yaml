apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: foresail-impersonator
rules:
  # Add each name that a `serviceAccountName` has. Without `resourceNames` this would be as good as cluster-admin.
  - apiGroups: [""]
    resources: [serviceaccounts]
    resourceNames: [foresail-deployer]
    verbs: [impersonate]
  # For values, variables and credentials that git names and doesn't hold.
  - apiGroups: [""]
    resources: [configmaps, secrets]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # To leave alone what Flux manages, and to find sources that only the cluster has.
  - apiGroups:
      - fluxcd.controlplane.io
      - helm.toolkit.fluxcd.io
      - kustomize.toolkit.fluxcd.io
      - source.extensions.fluxcd.io
      - source.toolkit.fluxcd.io
    resources: ["*"]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: foresail-impersonator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: foresail-impersonator
subjects:
  - kind: ServiceAccount
    name: foresail
    namespace: foresail
---
# The Lease and the ledger.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: foresail
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, create, update]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: foresail
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: foresail
subjects:
  - kind: ServiceAccount
    name: foresail
    namespace: foresail
