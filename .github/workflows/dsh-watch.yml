name: dsh watch

on:
  schedule:
    - cron: "23 4 * * *"
  workflow_dispatch:

permissions: {}

concurrency: dsh-watch

jobs:
  watch:
    runs-on: ubuntu-latest
    permissions:
      contents: read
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
      - name: Restore the last run's bundle
        uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/last.tar.gz
          key: dsh-watch-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: dsh-watch-
      - id: dsh
        uses: ./.github/actions/dsh-installcheck
        with:
          source: "."
          scenario: scenarios/example.toml
          hosts: "declared latest next?"
          since: ${{ runner.temp }}/last.tar.gz
          # The tracking issue raises the alarm. An inconclusive cell is tried again tomorrow.
          succeed-on: pass fail inconclusive
      - name: Say what changed, and keep this bundle
        env:
          BUNDLE: ${{ steps.dsh.outputs.bundle }}
        run: |
          if [ -f "$RUNNER_TEMP/last.tar.gz" ]; then dsh-installcheck diff "$RUNNER_TEMP/last.tar.gz" "$BUNDLE" || [ $? = 1 ]; fi
          cp "$BUNDLE" "$RUNNER_TEMP/last.tar.gz"
      - uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/last.tar.gz
          key: dsh-watch-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: dsh-evidence
          path: ${{ runner.temp }}/last.tar.gz

  # This job can write issues, and runs no plugin code.
  track:
    needs: watch
    runs-on: ubuntu-latest
    permissions:
      contents: read
      issues: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/dsh-installcheck
        with:
          source: "."
          check: "false"
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: dsh-evidence
          path: ${{ runner.temp }}
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: dsh-installcheck track "$RUNNER_TEMP/last.tar.gz"
