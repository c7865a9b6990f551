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
      - uses: actions/checkout@v7
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/cache@v5
        with:
          path: |
            ~/.cargo/registry
            ~/.cache/foresail-*
            target
          key: ci-${{ hashFiles('Cargo.lock', '.ci/*') }}
      - id: corpus
        uses: actions/cache@v5
        with:
          path: ${{ runner.temp }}/corpus
          key: corpus-${{ hashFiles('tests/corpus/*') }}
      - if: steps.corpus.outputs.cache-hit != 'true'
        run: PATH="$(.ci/install-tools):$PATH" tests/corpus/rebuild.py "$RUNNER_TEMP/corpus"
      - run: .ci/run
        env:
          FORESAIL_CORPUS: ${{ runner.temp }}/corpus
      - run: tests/install/from-source --debug
