name: foresail
description: Shows on a pull request what it will do to the clusters of a Flux repository
branding: {icon: anchor, color: blue}

inputs:
  paths:
    description: The folders that clusters start from, one a line or with spaces between. By default they are found.
  token:
    description: Fetches the base commit and posts the comment.
    default: ${{ github.token }}
  comment-key:
    description: Tells this review's comment from others on the same pull request.
    default: default
  comment:
    description: Whether to write on the pull request.
    default: "true"
  fail-on:
    description: >-
      The mildest verdict that fails the step: routine, changes, risky, broken or never.
      By default `review.failOn` of the base's foresail.yaml, else broken.
  check-images:
    description: Whether to ask each new image's registry if it is there.
    default: "false"
  shard:
    description: I/N, to make only this share of the diff, with I from 0. It posts nothing.
  from:
    description: A saved diff, or a folder that holds some as diff.json, to post instead of making one.
  args:
    description: More arguments for `foresail review`, with no quoting. A value with spaces needs a line of its own, as --flag=value.
  artifact:
    description: The name under which the reports are uploaded, before the key and the shard. Empty for no upload.
    default: foresail
  binary:
    description: A foresail binary to use instead of the released one.
  setup-only:
    description: Whether to review nothing, and only put foresail on the PATH of later steps.
    default: "false"
  warm-cache:
    description: >-
      Whether to review nothing, and only fill the cache that pull requests start from. For pushes to the default branch.
    default: "false"

outputs:
  verdict:
    description: none, routine, changes, risky or broken.
    value: ${{ steps.review.outputs.verdict }}
  changed:
    description: Whether any release or Kustomization changes, as true or false. It is true if the verdict is broken.
    value: ${{ steps.review.outputs.changed }}
  risks:
    description: How many risks are more than information.
    value: ${{ steps.review.outputs.risks }}
  json:
    description: The path of the diff as JSON.
    value: ${{ steps.review.outputs.json }}
  html:
    description: The path of the full report.
    value: ${{ steps.review.outputs.html }}
  markdown:
    description: The path of the comment's text.
    value: ${{ steps.review.outputs.markdown }}
  sarif:
    description: The path of the findings as SARIF, for code scanning.
    value: ${{ steps.review.outputs.sarif }}
  accepted:
    description: "Whether the pull request has the label `foresail: accepted`, as true or false."
    value: ${{ steps.review.outputs.accepted }}
  junit:
    description: The path of the JUnit report.
    value: ${{ steps.review.outputs.junit }}

runs:
  using: composite
  steps:
    - id: locate
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/workflows/action/locate.sh"
      env:
        INPUT_COMMENT_KEY: ${{ inputs.comment-key }}
        INPUT_SHARD: ${{ inputs.shard }}

    - if: inputs.binary == ''
      uses: actions/cache@v5
      with:
        path: ${{ runner.temp }}/foresail.bin
        key: foresail-binary-${{ runner.os }}-${{ runner.arch }}-${{ steps.locate.outputs.source }}

    - if: inputs.from == '' && inputs.setup-only != 'true'
      uses: actions/cache@v5
      with:
        path: ${{ runner.temp }}/foresail.cache
        key: foresail-downloads-${{ steps.locate.outputs.suffix }}-${{ github.sha }}
        restore-keys: |
          foresail-downloads-${{ steps.locate.outputs.suffix }}-
          foresail-downloads-

    - if: inputs.binary == ''
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/workflows/action/install.sh" "$RUNNER_TEMP/foresail.bin"
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}

    - if: inputs.setup-only == 'true'
      shell: bash
      run: dirname "$(realpath "${INPUT_BINARY:-$RUNNER_TEMP/foresail.bin/foresail}")" >>"$GITHUB_PATH"
      env:
        INPUT_BINARY: ${{ inputs.binary }}

    - id: review
      if: inputs.setup-only != 'true'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/workflows/action/review.sh"
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_BINARY: ${{ inputs.binary }}
        INPUT_CHECK_IMAGES: ${{ inputs.check-images }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_COMMENT_KEY: ${{ inputs.comment-key }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_FROM: ${{ inputs.from }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_WARM_CACHE: ${{ inputs.warm-cache }}

    # Enterprise Server has no artifacts of this version, and the review stands without them.
    - if: always() && inputs.artifact != '' && steps.review.outputs.reports != ''
      continue-on-error: true
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact }}-${{ steps.locate.outputs.suffix }}
        path: ${{ steps.review.outputs.reports }}
        overwrite: true
