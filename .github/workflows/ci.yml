# The runner's image has rustup and conda. `cargo xtask` installs every other tool from conda-forge.
name: CI

on:
  push:
    branches: [main]
  pull_request:
  # An advisory can be published while the code does not change.
  schedule:
    - cron: "17 5 * * 1"
  # The release workflow runs these checks first.
  workflow_call:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  check:
    name: Lint and test
    if: github.event_name != 'schedule'
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install the pinned toolchain
        run: rustup toolchain install
      - run: .ci/run

  audit:
    name: Check the dependencies for advisories
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install the pinned toolchain
        run: rustup toolchain install
      - run: cargo xtask audit
