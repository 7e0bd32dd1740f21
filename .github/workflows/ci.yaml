name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    name: ${{ matrix.script }} on Node ${{ matrix.node }}
    runs-on: ubuntu-latest
    # hack/debian installs Debian's packages, as root.
    container:
      image: node:${{ matrix.node }}-bookworm
      options: --init
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        node: [26]
        script: [lint, typecheck, test, 'test:slow', 'test:clients', 'test:package']
        include:
          - {node: 24, script: test}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - run: npm run "$SCRIPT"
        env:
          SCRIPT: ${{ matrix.script }}

  image:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: docker build --tag egress-warden .
      - run: docker run --rm --read-only --network none egress-warden audit keygen >/dev/null

  # The cluster needs Debian, root and cgroup v1, which hosted runners lack. Name your runner in the variable E2E_RUNNER.
  # A pull request's code never runs there.
  e2e:
    if: vars.E2E_RUNNER != '' && github.event_name != 'pull_request'
    runs-on: ${{ vars.E2E_RUNNER }}
    timeout-minutes: 70
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - run: npm run test:e2e
