# Keeps one merge request open with the newest allowed tag of every automated image.
# Copy this job into .gitlab-ci.yml, and add a pipeline schedule. GITLAB_TOKEN needs the role Developer and the scope `api`.
foresail-images:
  image: docker.io/library/alpine:3
  needs: []
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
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
      "$CI_PROJECT_DIR.foresail/foresail" images update --pull-request
  resource_group: foresail-images
