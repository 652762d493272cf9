name: dsh release

on:
  # An immutable release takes no asset once it is published, so this starts from the tag and attaches to a draft.
  # If your own release workflow calls this one, delete the `push`.
  push:
    tags: ["v[0-9]*"]
  workflow_call:
    inputs:
      tag:
        description: The release's tag. By default, the one that the calling workflow runs for.
        type: string
        default: ""
      attest:
        description: Sign in a private repository too, which needs GitHub Enterprise Cloud.
        type: boolean
        default: false

permissions: {}

jobs:
  verify:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ inputs.tag }}
          persist-credentials: false
      # Publish this very tarball, with `npm publish FILE`. Do not pack again.
      - id: dsh
        uses: ./.github/actions/dsh-installcheck
        with:
          source: "."
          scenario: "scenarios/example.toml"
          pack-destination: ${{ runner.temp }}/assets
          # Any job on the default branch can write a cache that a tag reads, so signed evidence uses none.
          cache: "false"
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
          ref: ${{ inputs.tag }}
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
      - if: inputs.attest || !github.event.repository.private
        uses: actions/attest@1e69f48acb82d1966a394da916b4c1698aa569d6 # v4.2.2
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
          TAG: ${{ inputs.tag || github.ref_name }}
        run: |
          if ! frozen="$(gh release view "$TAG" --json isImmutable --jq .isImmutable)"; then
            gh release create "$TAG" --draft --verify-tag --generate-notes
          fi
          if [ "$frozen" = true ]; then
            echo "::warning::This release is published and immutable, so its evidence is only among this run's artifacts."
          else
            gh release upload "$TAG" "$RUNNER_TEMP"/assets/* --clobber
          fi
