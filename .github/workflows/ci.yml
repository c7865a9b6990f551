name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      # The charts and repositories that docs/contributing.md lists are other people's, so they are kept apart.
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.CORPUS_REPOSITORY || format('{0}/foresail-corpus', github.repository_owner) }}
          path: corpus
      - run: mv corpus "$RUNNER_TEMP/corpus"
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cargo/registry
            ~/.cache/foresail-*
            target
          key: ci-${{ hashFiles('Cargo.lock', '.ci/*') }}
      - run: .ci/run
        env:
          FORESAIL_CORPUS: ${{ runner.temp }}/corpus
