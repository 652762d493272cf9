name: Long tests

on:
  workflow_dispatch:
  schedule:
    - cron: "17 3 * * 3,6"

permissions:
  contents: read

jobs:
  long:
    strategy:
      fail-fast: false
      matrix:
        session: [long, coverage]
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      # Ubuntu 24.04 keeps user namespaces from programs that have no AppArmor profile, bubblewrap among them.
      - run: sudo sysctl --ignore kernel.apparmor_restrict_unprivileged_userns=0
      - run: bash .ci/run ${{ matrix.session }}
