# The tests on real machines of each system. `.ci/run` has the wider checks, and the emulated platforms.
name: native

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - run: rustup update stable
      - run: make --keep-going test

  macos:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - run: rustup update stable
      - name: Build and install with Apple's own tools
        run: make && make install PREFIX="$RUNNER_TEMP/prefix"
      - run: brew install make
      - name: Add the loopback addresses that the tests use
        run: for n in 2 3 4 5 6; do sudo ifconfig lo0 alias "127.0.0.$n/32"; done
      - run: tests/macos/native

  windows-mingw:
    runs-on: windows-2025
    timeout-minutes: 60
    defaults:
      run:
        shell: msys2 {0}
    steps:
      - run: git config --global core.autocrlf false
        shell: pwsh
      - uses: actions/checkout@v5
      - uses: msys2/setup-msys2@v2
        with:
          msystem: MINGW64
          path-type: inherit
          pacboy: gcc:p lld:p cmake:p ninja:p openssl:p
      - run: rustup default stable-x86_64-pc-windows-gnu
      - run: cmake -S tests/windows -B build/tests -G Ninja
      - run: cmake --build build/tests
      - run: ctest --test-dir build/tests --output-on-failure
      - run: build/tests/bin/demo build/tests/bin/gateway.exe c_examples/gateway/handler.lua

  windows-msvc:
    strategy:
      fail-fast: false
      matrix:
        shared: ["ON", "OFF"]
    runs-on: windows-2025
    timeout-minutes: 45
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - run: rustup update stable
      - run: cmake -S tests/windows/user -B build/user -DFROM_SOURCE=ON -DCOWEAVE_SHARED=${{ matrix.shared }}
      - run: cmake --build build/user --config Release
      - run: ctest --test-dir build/user -C Release --output-on-failure
      - run: cargo test --locked --package coweave --no-fail-fast --test '*'
