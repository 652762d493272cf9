name: dsh check

on:
  pull_request:

permissions:
  contents: read

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        runner: ["ubuntu-latest", "macos-latest", "windows-latest"]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - id: dsh
        uses: ./.github/actions/dsh-installcheck
        with:
          source: "."
          scenario: "scenarios/example.toml"
      - if: always() && steps.dsh.outputs.bundle
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: dsh-evidence-${{ matrix.runner }}
          path: ${{ steps.dsh.outputs.bundle }}*
