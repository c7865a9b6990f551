# Keeps one pull request open with the newest allowed tag of every automated image.
# Copy this to .github/workflows/, and allow Actions to create pull requests in the repository's settings.
name: foresail images

on:
  schedule:
    - cron: "17 * * * *"
  workflow_dispatch:

permissions:
  contents: write
  pull-requests: write

concurrency: foresail-images

jobs:
  update:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: owner/foresail@v1
        with:
          setup-only: "true"
      - run: foresail images update --pull-request
        env:
          # A pull request made with this token starts no workflow. Use an app's token if yours must be checked.
          GITHUB_TOKEN: ${{ github.token }}
          FORESAIL_CREDENTIALS: ${{ secrets.FORESAIL_CREDENTIALS }}
