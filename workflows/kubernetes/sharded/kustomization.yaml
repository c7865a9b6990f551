# The same CronJob as an Indexed Job of four pods. To change their number, change all three 4s.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
patches:
  - target: {kind: CronJob, name: foresail}
    patch: |
      - {op: add, path: /spec/jobTemplate/spec/completionMode, value: Indexed}
      - {op: add, path: /spec/jobTemplate/spec/completions, value: 4}
      # All must run at once: a shard waits for dependencies that fall to another.
      - {op: add, path: /spec/jobTemplate/spec/parallelism, value: 4}
      - {op: add, path: /spec/jobTemplate/spec/template/spec/containers/0/args/-, value: --shard=$(SHARD)/4}
      # One shard's failure must not end the others.
      - {op: remove, path: /spec/jobTemplate/spec/backoffLimit}
      - {op: add, path: /spec/jobTemplate/spec/backoffLimitPerIndex, value: 0}
      - op: add
        path: /spec/jobTemplate/spec/template/spec/containers/0/env
        value:
          - name: SHARD
            valueFrom:
              fieldRef:
                fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
