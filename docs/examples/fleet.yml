# A catalogue on one dsh release, in eight shards. Put it in .github/workflows, beside the action that `init` writes,
# and give each use of the action a `source`. In the repository's settings, let GitHub Actions publish its Pages.
name: dsh fleet

on:
  schedule:
    - cron: "17 3 * * 1"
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
          HOST: ${{ inputs.host || 'latest' }}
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
    # This job runs no plugin code. It attaches the bundle to a release, since Pages takes only 1 GB.
    permissions:
      contents: write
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
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          SERVER: ${{ github.server_url }}
          TAG: fleet-${{ github.run_id }}-${{ github.run_attempt }}
        run: |
          dsh-installcheck merge shards/*.tar.gz --out fleet || [[ $? == [13] ]]
          dsh-installcheck report fleet/*.tar.gz >> "$GITHUB_STEP_SUMMARY"
          gh release create "$TAG" fleet/*.tar.gz* --latest=false --notes "The evidence behind the site."
          address="$SERVER/$GH_REPO/releases/download/$TAG/$(basename fleet/*.tar.gz)"
          dsh-installcheck report fleet/*.tar.gz --format site --out site --bundle-url "$address"
      - uses: actions/upload-pages-artifact@fc324d3547104276b827a68afc52ff2a11cc49c9 # v5.0.0
        with:
          path: ${{ runner.temp }}/site

  publish:
    needs: merge
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@cd2ce8fcbc39b97be8ca5fce6e763baed58fa128 # v5.0.0
