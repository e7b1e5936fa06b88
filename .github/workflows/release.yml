# Builds the wheel and the command for each platform. A tag makes a draft release of them.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The containers have an old C library, so that the results run on most distributions.
          - { name: linux-x86_64, os: ubuntu-24.04, container: quay.io/pypa/manylinux_2_28_x86_64 }
          - { name: linux-aarch64, os: ubuntu-24.04-arm, container: quay.io/pypa/manylinux_2_28_aarch64 }
          - { name: macos-arm64, os: macos-15 }
          - { name: macos-x86_64, os: macos-15-intel }
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    env:
      # Cargo and maturin must agree on it, or the second would build the dependencies again.
      MACOSX_DEPLOYMENT_TARGET: "11.0"
    steps:
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@stable
      - if: runner.os == 'macOS'
        uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Build
        run: |
          python3.11 -m venv tools
          tools/bin/pip install 'maturin>=1.17,<2'
          cargo build --release --locked
          tools/bin/maturin build --release --manifest-path tpcdi/python/Cargo.toml --out dist
          strip target/release/tpcdi
          tar -czf "dist/tpcdi-${{ matrix.name }}.tar.gz" LICENSE -C target/release tpcdi
      - name: Run the benchmark and its audit with each
        run: |
          tools/bin/pip install --no-index dist/*.whl
          tools/bin/tpcdi run --scale 0.3
          target/release/tpcdi run --scale 0.3
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: dist

  release:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
