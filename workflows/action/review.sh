#!/usr/bin/env bash
# Part of action.yml: turns its inputs, which arrive as INPUT_* variables, into a call of `foresail review`,
# or of `foresail check` to fill the cache.
set -euo pipefail
foresail=${INPUT_BINARY:-$RUNNER_TEMP/foresail.bin/foresail}
arguments=("--cache-dir=$RUNNER_TEMP/foresail.cache")

# Adds the words of a text, with nothing expanded. A line stays whole if it is one `--flag=value`, or a folder: here, or
# because it is a line of a block of `paths`, whose folders may be gone or start at `--repo`.
add() {
  local line words
  while read -r line; do
    line=${line%$'\r'}
    if [[ -n $line && (-d $line || -n ${2:-} || ($line =~ ^--[a-z-]+= && $line != *" --"*)) ]]; then
      arguments+=("$line")
    elif [[ -n $line ]]; then
      read -r -a words <<<"$line"
      arguments+=("${words[@]}")
    fi
  done <<<"$1"
}

add_args_and_paths() {
  add "${INPUT_ARGS:-}"
  arguments+=(--)
  add "${INPUT_PATHS:-}" "$([[ ${INPUT_PATHS:-} != *$'\n'* ]] || echo block)"
}

if [[ ${INPUT_WARM_CACHE:-} == true ]]; then
  add_args_and_paths
  # A cache is saved only by a job that passes, so the problems that check finds must not fail it.
  "$foresail" check "${arguments[@]}" || (($? == 1))
  exit 0
fi

arguments+=("--comment-key=${INPUT_COMMENT_KEY:-default}")
[[ -z ${INPUT_FAIL_ON:-} ]] || arguments+=("--fail-on=$INPUT_FAIL_ON")
[[ -z ${INPUT_SHARD:-} ]] || arguments+=("--shard=$INPUT_SHARD")
[[ ${INPUT_COMMENT:-true} == true ]] || arguments+=(--no-comment)
[[ ${INPUT_CHECK_IMAGES:-} != true ]] || arguments+=(--check-images)
if [[ -d ${INPUT_FROM:-} ]]; then
  given=${#arguments[@]}
  while IFS= read -r -d '' file; do
    arguments+=("--from=$file")
  done < <(find "$INPUT_FROM" -type f -name diff.json -print0)
  if ((${#arguments[@]} == given)); then
    echo "::error::The folder that the input 'from' names holds no diff.json"
    exit 1
  fi
elif [[ -n ${INPUT_FROM:-} ]]; then
  arguments+=("--from=$INPUT_FROM")
fi
add_args_and_paths

exec "$foresail" review "${arguments[@]}"
