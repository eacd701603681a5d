name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    name: Every suite, with the extension host's in desktop VS Code
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    env:
      SECOND_READ_DESKTOP: "1"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
          cache: npm
      - run: sudo apt-get update -qq && sudo apt-get install -y -qq xvfb zstd
      - run: xvfb-run --auto-servernum npm test
      - uses: actions/upload-artifact@v4
        with:
          name: vsix
          path: second-read.vsix

  others:
    name: Scripted servers and desktop VS Code on ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      SECOND_READ_DESKTOP: "1"
    steps:
      # The stores among the fixtures must keep their bytes.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
          cache: npm
      - run: npm run package
      - run: npx vitest run --project unit
      - if: ${{ !cancelled() }}
        run: npx vitest run test/editor/host.test.ts
