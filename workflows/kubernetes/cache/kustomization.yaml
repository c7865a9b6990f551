# The same CronJob, with its clone and its charts kept between runs. See docs/operating.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: foresail
resources:
  - ../base
  - claim.yaml
patches:
  - target: {kind: CronJob, name: foresail}
    patch: |
      apiVersion: batch/v1
      kind: CronJob
      metadata:
        name: foresail
      spec:
        jobTemplate:
          spec:
            template:
              spec:
                securityContext:
                  # Otherwise the owner of every file is set anew for each run.
                  fsGroupChangePolicy: OnRootMismatch
                volumes:
                  - name: cache
                    emptyDir: null
                    persistentVolumeClaim:
                      claimName: foresail-cache
                initContainers:
                  - name: trim-cache
                    image: foresail
                    args: [cache, prune, --unused-days=7, --cache-dir=/cache]
                    resources:
                      requests:
                        cpu: 50m
                        memory: 32Mi
                      limits:
                        memory: 256Mi
                    securityContext:
                      allowPrivilegeEscalation: false
                      readOnlyRootFilesystem: true
                      capabilities:
                        drop: [ALL]
                    volumeMounts:
                      - {name: cache, mountPath: /cache}
# The image is set in ../base alone.
replacements:
  - source:
      kind: CronJob
      fieldPath: spec.jobTemplate.spec.template.spec.containers.[name=foresail].image
    targets:
      - select: {kind: CronJob}
        fieldPaths:
          - spec.jobTemplate.spec.template.spec.initContainers.[name=trim-cache].image
