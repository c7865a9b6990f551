# The same CronJob without cluster-admin. Each release is applied as the account `foresail-deployer` of its own
# namespace, which you make and give the rights that the namespace's charts need. See docs/operating.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: foresail
resources:
  - ../base
  - rbac.yaml
patches:
  - patch: |
      $patch: delete
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      metadata:
        name: foresail
  - target: {kind: CronJob, name: foresail}
    patch: |
      - op: add
        path: /spec/jobTemplate/spec/template/spec/containers/0/args/-
        value: --default-service-account=foresail-deployer
