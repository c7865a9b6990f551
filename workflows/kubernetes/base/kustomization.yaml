# Copy this folder, set the repository and the image below, and run `kubectl apply -k`. See docs/cronjob.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: foresail
resources:
  - namespace.yaml
  - rbac.yaml
  - cronjob.yaml
configMapGenerator:
  - name: foresail
    literals:
      - GIT_URL=https://git.example.com/team/fleet
      - GIT_REF=main
      - CLUSTER=clusters/prod
images:
  - name: foresail
    newName: registry.example.com/foresail
    newTag: 0.1.0
