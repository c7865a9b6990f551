apiVersion: batch/v1
kind: CronJob
metadata:
  name: foresail
spec:
  schedule: "*/5 * * * *"
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 240
  jobTemplate:
    spec:
      # A failed release is retried as its own spec says, not by starting the pod again.
      backoffLimit: 0
      # A run that is cut off is finished by the next.
      activeDeadlineSeconds: 3600
      template:
        metadata:
          labels:
            app.kubernetes.io/name: foresail
        spec:
          serviceAccountName: foresail
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            fsGroup: 65532
            seccompProfile:
              type: RuntimeDefault
          containers:
            - name: foresail
              image: foresail
              # Add --all for a cluster that runs no Flux, and --prune to delete what is gone from git.
              args:
                - reconcile
                - $(CLUSTER)
                - --url=$(GIT_URL)
                - --ref=$(GIT_REF)
                - --git-secret=/etc/foresail/git
                - --cache-dir=/cache
                - --log-format=json
              envFrom:
                - configMapRef:
                    name: foresail
                # FORESAIL_NOTIFY and FORESAIL_METRICS_PUSH, which may hold tokens. See docs/operating.md.
                - secretRef:
                    name: foresail-monitoring
                    optional: true
              resources:
                requests:
                  cpu: 250m
                  memory: 256Mi
                limits:
                  memory: 1Gi
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop: [ALL]
              volumeMounts:
                - {name: cache, mountPath: /cache}
                - {name: tmp, mountPath: /tmp}
                - {name: git, mountPath: /etc/foresail/git, readOnly: true}
          volumes:
            - name: cache
              emptyDir: {}
            - name: tmp
              emptyDir: {}
            # For a private repository: `username` and `password`, or `identity` and `known_hosts`.
            - name: git
              secret:
                secretName: foresail-git
                optional: true
                defaultMode: 0440
