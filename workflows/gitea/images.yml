# Keeps one pull request open with the newest allowed tag of every automated image. For Gitea and Forgejo.
# Copy this to .gitea/workflows/ or .forgejo/workflows/.
name: foresail images

on:
  schedule:
    - cron: "17 * * * *"
  workflow_dispatch:

jobs:
  update:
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
      - name: Update
        env:
          # An account's token, with write:repository: a pull request made with the job's own starts no workflow.
          GITHUB_TOKEN: ${{ secrets.FORESAIL_TOKEN }}
          FORESAIL_CREDENTIALS: ${{ secrets.FORESAIL_CREDENTIALS }}
        run: |
          "$RUNNER_TEMP/foresail.bin/foresail" images update --pull-request
