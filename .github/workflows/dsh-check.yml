name: dsh check

on:
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Install what packing needs
        working-directory: scenarios/example
        run: |
          if [ -f pnpm-lock.yaml ]; then npx --yes pnpm@12 install --frozen-lockfile
          elif [ -f package-lock.json ]; then npm ci
          fi
      - id: dsh
        uses: ./.github/actions/dsh-installcheck
        with:
          source: "."
          scenario: scenarios/example.toml
      - if: always() && steps.dsh.outputs.bundle
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: dsh-evidence
          path: ${{ steps.dsh.outputs.bundle }}*
