# A tag vX.Y.Z publishes the binaries and the wheels with their checksums and provenance, and the image.
# The highest such tag also moves `v1` and `latest`.
# PyPI and crates.io get the release once they trust this workflow and the variable PUBLISH_PACKAGES is `true`.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, target: x86_64-unknown-linux-musl, arch: amd64, build: zigbuild}
          - {runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl, arch: arm64, build: zigbuild}
          - {runner: macos-latest, target: aarch64-apple-darwin, build: build}
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    env:
      TARGET: ${{ matrix.target }}
      BINARY: target/${{ matrix.target }}/release/foresail
      FORESAIL_ACTION: ${{ github.repository }}@v1
    steps:
      - uses: actions/checkout@v7
      - if: runner.os == 'Linux'
        run: |
          python3 -m venv "$RUNNER_TEMP/zig"
          "$RUNNER_TEMP/zig/bin/pip" install -r packaging/requirements.txt
          echo "$RUNNER_TEMP/zig/bin" >>"$GITHUB_PATH"
      - env:
          BUILD: ${{ matrix.build }}
        run: |
          rustup target add "$TARGET"
          cargo "$BUILD" --locked --release --package foresail --target "$TARGET"
          test "$("$BINARY" --version)" = "foresail ${GITHUB_REF_NAME#v}"
          packaging/package.py "$BINARY" "$TARGET" dist
      - if: runner.os == 'Linux'
        run: tests/install/run "$BINARY"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: dist
      - if: runner.os == 'Linux'
        env:
          ARCH: ${{ matrix.arch }}
          TOKEN: ${{ github.token }}
        run: |
          install -D -t "$RUNNER_TEMP/builder/out" "$BINARY" /etc/ssl/certs/ca-certificates.crt
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker build --build-context "builder=$RUNNER_TEMP/builder" --provenance=false --push \
            --tag "ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}-$ARCH" .

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      attestations: write
      contents: write
      id-token: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - id: image
        run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,}
          version=${GITHUB_REF_NAME#v}
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker buildx imagetools create --tag "$image:$version" "$image:$version-amd64" "$image:$version-arm64"
          digest=$(docker buildx imagetools inspect "$image:$version" --format '{{json .Manifest}}' | jq -r .digest)
          printf 'name=%s\ndigest=%s\n' "$image" "$digest" >>"$GITHUB_OUTPUT"
      - uses: actions/attest-build-provenance@v3
        with:
          subject-name: ${{ steps.image.outputs.name }}
          subject-digest: ${{ steps.image.outputs.digest }}
          push-to-registry: true
      - uses: actions/attest-build-provenance@v3
        with:
          subject-path: dist/foresail-*
      - run: |
          (cd dist && sha256sum foresail-* >SHA256SUMS)
          git rev-parse HEAD >dist/COMMIT
          gh release create "$GITHUB_REF_NAME" --generate-notes dist/*
      # A fix to an older version must not move them back. No release breaks the action's inputs, so v1 stays its tag.
      - run: |
          highest=$(git ls-remote --tags --refs origin 'v*.*.*' | sed 's,.*/,,' | sort --version-sort | tail -n 1)
          test "$highest" = "$GITHUB_REF_NAME" || exit 0
          image=ghcr.io/${GITHUB_REPOSITORY,,}
          docker buildx imagetools create --tag "$image:latest" "$image:${GITHUB_REF_NAME#v}"
          git push --force origin HEAD:refs/tags/v1

  packages:
    needs: publish
    if: vars.PUBLISH_PACKAGES == 'true'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          path: ${{ runner.temp }}/dist
          merge-multiple: true
      - run: pipx run uv publish --trusted-publishing always "$RUNNER_TEMP"/dist/*.whl
      - id: crates
        uses: rust-lang/crates-io-auth-action@v1
      # `cargo binstall` finds the binaries through this field.
      - env:
          CARGO_REGISTRY_TOKEN: ${{ steps.crates.outputs.token }}
        run: |
          sed -i "/^readme = /a repository = \"$GITHUB_SERVER_URL/$GITHUB_REPOSITORY\"" crates/foresail/Cargo.toml
          cargo publish --locked --workspace --allow-dirty
