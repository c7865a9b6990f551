# A tag vX.Y.Z publishes the binaries that action.yml downloads, their checksums and the image.
# The highest such tag also moves `v1` and `latest`.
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
          - {runner: ubuntu-24.04, target: x86_64-unknown-linux-musl, arch: amd64}
          - {runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl, arch: arm64}
          - {runner: macos-latest, target: aarch64-apple-darwin}
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    env:
      TARGET: ${{ matrix.target }}
      FORESAIL_ACTION: ${{ github.repository }}@v1
    steps:
      - uses: actions/checkout@v4
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y musl-tools
      - run: |
          rustup target add "$TARGET"
          cargo build --locked --release --package foresail --target "$TARGET"
          test "$("target/$TARGET/release/foresail" --version)" = "foresail ${GITHUB_REF_NAME#v}"
          tar -czf "foresail-$TARGET.tar.gz" LICENSE -C "target/$TARGET/release" foresail
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: foresail-*.tar.gz
      - if: runner.os == 'Linux'
        env:
          ARCH: ${{ matrix.arch }}
          TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker build --provenance=false --push --tag "ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}-$ARCH" .

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,}
          version=${GITHUB_REF_NAME#v}
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker buildx imagetools create --tag "$image:$version" "$image:$version-amd64" "$image:$version-arm64"
      - run: |
          (cd dist && sha256sum foresail-*.tar.gz >SHA256SUMS)
          git rev-parse HEAD >dist/COMMIT
          gh release create "$GITHUB_REF_NAME" --generate-notes dist/*
      # A fix to an older version must not move them back. No release breaks the action's inputs, so v1 stays its tag.
      - run: |
          git fetch --quiet --tags --depth 1
          test "$(git tag --list 'v*.*.*' --sort=-version:refname | head -n 1)" = "$GITHUB_REF_NAME" || exit 0
          image=ghcr.io/${GITHUB_REPOSITORY,,}
          docker buildx imagetools create --tag "$image:latest" "$image:${GITHUB_REF_NAME#v}"
          git push --force origin HEAD:refs/tags/v1
