name: dsh release

on:
  release:
    types: [published]

permissions: {}

jobs:
  verify:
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
      # Publish this very file, with `npm publish FILE`, in a job that needs this one. Do not pack again.
      - name: Pack the tarball to publish
        id: pack
        working-directory: scenarios/example
        run: |
          mkdir "$RUNNER_TEMP/assets"
          if [ -f pnpm-lock.yaml ]; then pack=(npx --yes pnpm@12 pack); else pack=(npm pack); fi
          "${pack[@]}" --pack-destination "$RUNNER_TEMP/assets"
          echo "tarball=$(echo "$RUNNER_TEMP"/assets/*.tgz)" >> "$GITHUB_OUTPUT"
      - id: dsh
        uses: ./.github/actions/dsh-installcheck
        with:
          source: "."
          scenario: scenarios/example.toml
          plugin: ${{ steps.pack.outputs.tarball }}
      - env:
          BUNDLE: ${{ steps.dsh.outputs.bundle }}
        run: cp "$BUNDLE" "$BUNDLE.sha256" "$RUNNER_TEMP/assets/"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: dsh-release
          path: ${{ runner.temp }}/assets

  # This job can sign and attach, and runs no plugin code. It audits the bundle before it does either.
  attest:
    needs: verify
    runs-on: ubuntu-latest
    permissions:
      contents: write
      id-token: write
      attestations: write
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
          name: dsh-release
          path: ${{ runner.temp }}/assets
      - name: Make the table and the predicate
        working-directory: ${{ runner.temp }}/assets
        run: |
          dsh-installcheck report ./*.tar.gz > compatibility.md
          dsh-installcheck report ./*.tar.gz --format predicate --subject ./*.tgz > ../predicate.json
      - uses: actions/attest@1e69f48acb82d1966a394da916b4c1698aa569d6 # v4.2.2
        with:
          subject-path: |
            ${{ runner.temp }}/assets/*.tgz
            ${{ runner.temp }}/assets/*.tar.gz
          predicate-type: https://in-toto.io/attestation/test-result/v0.1
          predicate-path: ${{ runner.temp }}/predicate.json
      - name: Attach the tarball, the bundle, its checksum and the table
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          TAG: ${{ github.event.release.tag_name }}
        run: gh release upload "$TAG" "$RUNNER_TEMP"/assets/* --clobber
