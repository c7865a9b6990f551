# Posts the comment for pull requests whose own run may not: those from forks and from Dependabot.
# Copy this to .github/workflows/ beside review.yml. It takes effect once it is on the default branch.
# It never checks out or runs the pull request: it only reads the diff that the other run saved.
name: foresail for forks

on:
  workflow_run:
    workflows: [foresail]
    types: [completed]

permissions:
  actions: read
  contents: read
  pull-requests: write

concurrency:
  group: foresail-forks-${{ github.event.workflow_run.head_repository.full_name }}-${{ github.event.workflow_run.head_branch }}

jobs:
  comment:
    if: >-
      github.event.workflow_run.event == 'pull_request' &&
      github.event.workflow_run.conclusion != 'cancelled' &&
      (github.event.workflow_run.head_repository.full_name != github.repository ||
      github.event.workflow_run.actor.login == 'dependabot[bot]')
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          name: foresail-default
          path: ${{ runner.temp }}/diff
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - uses: owner/foresail@v1
        with:
          from: ${{ runner.temp }}/diff
          fail-on: never
