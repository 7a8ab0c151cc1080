name: test

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 75
    defaults:
      run:
        shell: bash
    steps:
      - name: Keep line ends as they are committed
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version: stable
      - name: Install as the quick start does
        run: go run ./deploy/install
      - name: Demo
        run: peon demo
      - name: Test
        if: ${{ !cancelled() && runner.os != 'Linux' }}
        # Under CI=true a test whose rig is missing would fail, and most rigs exist only on Linux.
        run: CI=false go test -timeout 60m ./...
      - name: Test as root
        if: ${{ !cancelled() && runner.os == 'Linux' }}
        # The rigs make namespaces and change users, which takes root.
        run: sudo env "PATH=$PATH" CI=false sh -c 'git config --global safe.directory "$PWD" && go test -timeout 60m ./...'
