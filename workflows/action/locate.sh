#!/usr/bin/env bash
# Part of action.yml: names the cached binary, and this step's cache and artifact.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

# By content, since a tag such as v1 moves.
source=$(find Cargo.toml Cargo.lock crates -type f | LC_ALL=C sort | tr "\n" "\0" | xargs -0 cksum | cksum | tr " " -)
suffix=${INPUT_COMMENT_KEY:-default}${INPUT_SHARD:+-shard-$INPUT_SHARD}
printf 'source=%s\nsuffix=%s\n' "$source" "${suffix//[^A-Za-z0-9._-]/-}" >>"$GITHUB_OUTPUT"
