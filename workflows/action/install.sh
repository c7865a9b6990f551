#!/usr/bin/env bash
# Part of action.yml: puts foresail at DIR/foresail, from the release of this version or else by building it.
# Usage: install.sh DIR      FORESAIL_RELEASES is where releases are, for a mirror.
set -euo pipefail
dir=$1
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
[[ ! -x $dir/foresail ]] || exit 0
mkdir -p "$dir"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

version=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$root/Cargo.toml")
case "$(uname -s) $(uname -m)" in
  "Linux x86_64") target=x86_64-unknown-linux-musl ;;
  "Linux aarch64") target=aarch64-unknown-linux-musl ;;
  "Darwin arm64") target=aarch64-apple-darwin ;;
  *) target= ;;
esac
releases=${FORESAIL_RELEASES:-${ACTION_REPOSITORY:+${GITHUB_SERVER_URL:-https://github.com}/$ACTION_REPOSITORY/releases/download}}
archive=foresail-$target.tar.gz
download() { curl --fail --silent --show-error --location --retry 3 --output "$scratch/$1" "$releases/v$version/$1"; }

# A branch or a later commit has moved on from the release whose version it still bears.
is_released() {
  [[ ${ACTION_REF:-v0} =~ ^v[0-9] ]] || { [[ $ACTION_REF =~ ^[0-9a-f]{40}$ ]] && download COMMIT && grep -qx "$ACTION_REF" "$scratch/COMMIT"; }
}

if [[ -n $target && -n $releases ]] && is_released && download "$archive"; then
  download SHA256SUMS
  expected=$(awk -v name="$archive" '$2 == name || $2 == "*" name { print $1 }' "$scratch/SHA256SUMS")
  actual=$({ sha256sum || shasum -a 256; } <"$scratch/$archive" 2>/dev/null | cut -c-64)
  if [[ $actual != "$expected" ]]; then
    echo "::error::$archive of foresail $version does not match its checksum"
    exit 1
  fi
  tar -xzf "$scratch/$archive" -C "$dir" foresail
else
  echo "No release of foresail $version fits, so it is built from source. The result is cached."
  # From its own folder, so that no cargo setting of the repository under review applies.
  cd "$root"
  cargo install --locked --path crates/foresail --root "$scratch" --target-dir "$scratch/target"
  mv "$scratch/bin/foresail" "$dir/foresail"
fi
