# Comments on each merge request with what it will do to the clusters.
# Copy this job into .gitlab-ci.yml, or run `foresail init --forge gitlab`.
# It posts as the CI/CD variable GITLAB_TOKEN. A new label starts no pipeline: retry the job, which reads the labels anew.
# The job is in the stage `test`. If your `stages` lack that, add a `stage` of yours.
foresail:
  image: docker.io/library/alpine:3
  needs: []
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    FORESAIL_RELEASE: https://github.com/owner/foresail/releases/latest/download
  script:
    - |
      mkdir -p "$CI_PROJECT_DIR.foresail" && cd "$CI_PROJECT_DIR.foresail"
      archive=foresail-$(uname -m)-unknown-linux-musl.tar.gz
      for file in "$archive" SHA256SUMS; do wget -q -O "$file" "$FORESAIL_RELEASE/$file"; done
      grep " $archive$" SHA256SUMS | sha256sum -c
      tar -xzf "$archive" foresail
      cd "$CI_PROJECT_DIR"
    - |
      "$CI_PROJECT_DIR.foresail/foresail" review --cache-dir .foresail-cache --output foresail-report
  interruptible: true
  cache:
    key: foresail
    paths: [.foresail-cache]
    when: always
  artifacts:
    when: always
    paths: [foresail-report]
    reports:
      codequality: foresail-report/code-quality.json
      junit: foresail-report/junit.xml
