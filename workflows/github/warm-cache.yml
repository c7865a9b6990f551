# Fills the cache that each pull request's review starts from. GitHub shares a cache with all pull requests only if the
# default branch saved it.
# Copy this to .github/workflows/ beside review.yml, with the same `paths` and `args`.
name: foresail cache

on:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: foresail-cache
  cancel-in-progress: true

jobs:
  warm:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: owner/foresail@v1
        with:
          warm-cache: true
