# As review.yml, with the releases shared among several runners and one comment for all.
# Copy this to .github/workflows/ in its place.
name: foresail

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
  merge_group:

permissions:
  contents: read

concurrency:
  group: foresail-${{ github.ref }}
  cancel-in-progress: true

jobs:
  diff:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [0/4, 1/4, 2/4, 3/4]
    steps:
      - uses: actions/checkout@v7
      - uses: owner/foresail@v1
        with:
          shard: ${{ matrix.shard }}

  review:
    needs: diff
    # Also when a shard has failed: a required check that is skipped counts as passed.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          pattern: foresail-default-shard-*
          path: ${{ runner.temp }}/shards
      - uses: owner/foresail@v1
        with:
          from: ${{ runner.temp }}/shards
