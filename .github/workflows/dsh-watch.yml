name: dsh watch

on:
  # In a public repository, GitHub switches this off after 60 days without activity.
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
    outputs:
      verdict: ${{ steps.dsh.outputs.verdict }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Restore the last run's bundle
        uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/last.tar.gz
          key: dsh-watch.${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: dsh-watch.
      - id: dsh
        uses: ./.github/actions/dsh-installcheck
        with:
          source: "."
          scenario: "scenarios/example.toml"
          hosts: "declared latest next?"
          since: ${{ runner.temp }}/last.tar.gz
          # The tracking issue raises the alarm. An inconclusive cell is tried again tomorrow.
          succeed-on: pass fail inconclusive
      - name: Say what changed, and keep this bundle
        id: last
        env:
          BUNDLE: ${{ steps.dsh.outputs.bundle }}
        run: |
          status=0
          if [ -f "$RUNNER_TEMP/last.tar.gz" ]; then
            dsh-installcheck diff "$RUNNER_TEMP/last.tar.gz" "$BUNDLE" || [ $? = 1 ]
            dsh-installcheck audit "$RUNNER_TEMP/last.tar.gz" > /dev/null || status=$?
          fi
          echo "status=$status" >> "$GITHUB_OUTPUT"
          cp "$BUNDLE" "$RUNNER_TEMP/last.tar.gz"
      - uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/last.tar.gz
          key: dsh-watch.${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: dsh-evidence
          path: ${{ runner.temp }}/last.tar.gz
      - name: Fail if this is the second inconclusive run in a row
        env:
          VERDICT: ${{ steps.dsh.outputs.verdict }}
          BEFORE: ${{ steps.last.outputs.status }}
        run: |
          if [ "$VERDICT" = inconclusive ] && [ "$BEFORE" = 3 ]; then
            echo "The check was inconclusive again, so it is watching nothing there. The summary says why."
            exit 1
          fi

  # This job can write issues, and runs no plugin code.
  track:
    needs: watch
    if: always() && needs.watch.outputs.verdict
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
