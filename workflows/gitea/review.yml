# Comments on each pull request with what it will do to the clusters. For Gitea and Forgejo.
# Copy this to .gitea/workflows/ or .forgejo/workflows/, or run `foresail init --forge gitea`.
name: foresail

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]

permissions:
  contents: read
  issues: write
  pull-requests: write

jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - name: Install foresail
        env:
          FORESAIL_RELEASE: https://github.com/owner/foresail/releases/latest/download
        run: |
          mkdir -p "$RUNNER_TEMP/foresail.bin" && cd "$RUNNER_TEMP/foresail.bin"
          archive=foresail-$(uname -m)-unknown-linux-musl.tar.gz
          for file in "$archive" SHA256SUMS; do wget -q -O "$file" "$FORESAIL_RELEASE/$file"; done
          grep " $archive$" SHA256SUMS | sha256sum -c
          tar -xzf "$archive" foresail
      - name: Review
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: |
          "$RUNNER_TEMP/foresail.bin/foresail" review
