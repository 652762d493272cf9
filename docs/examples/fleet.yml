# A catalogue on one dsh release, in eight shards. Put it in .github/workflows, beside the action that `init` writes,
# and give each use of the action a `source`.
name: dsh fleet

on:
  workflow_dispatch:
    inputs:
      host:
        description: The dsh release
        default: latest

permissions:
  contents: read

jobs:
  plan:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/dsh-installcheck
        with:
          check: "false"
      - env:
          HOST: ${{ inputs.host }}
        run: dsh-installcheck plan --plugins plugins.txt --host="$HOST" --isolate --freeze "$RUNNER_TEMP/plan.json"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: plan
          path: ${{ runner.temp }}/plan.json

  shard:
    needs: plan
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4, 5, 6, 7, 8]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: plan
          path: ${{ runner.temp }}
      - id: dsh
        uses: ./.github/actions/dsh-installcheck
        with:
          plan: ${{ runner.temp }}/plan.json
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}
          succeed-on: pass fail inconclusive
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: shard-${{ matrix.shard }}
          path: ${{ steps.dsh.outputs.bundle }}

  merge:
    needs: shard
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/dsh-installcheck
        with:
          check: "false"
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: shard-*
          merge-multiple: true
          path: ${{ runner.temp }}/shards
      - name: Merge and report
        working-directory: ${{ runner.temp }}
        run: |
          dsh-installcheck merge shards/*.tar.gz --out fleet || [[ $? == [13] ]]
          dsh-installcheck report fleet/*.tar.gz >> "$GITHUB_STEP_SUMMARY"
          dsh-installcheck report fleet/*.tar.gz --format html > fleet/report.html
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: fleet
          path: |
            ${{ runner.temp }}/fleet/*.tar.gz*
            ${{ runner.temp }}/fleet/report.html
