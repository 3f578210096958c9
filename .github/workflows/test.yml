name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: .ci/run

  # Without CI set, the tests that need Chromium, a Korean font or PostgreSQL skip where those are missing.
  platforms:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        os: [macos-14, windows-latest] # macos-14 is Arm
    defaults:
      run:
        shell: bash
    env:
      PYTHONUTF8: "1"
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: python -m pip install --editable ".[dev]"
      - run: CI="" python -m pytest -n 2 --dist worksteal

  lowest:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python -m pip install uv
      - name: Install the lowest declared versions, and then the test tools that fit them
        run: |
          uv venv
          uv pip install --resolution lowest-direct -r pyproject.toml --extra dask --extra polars
          uv pip freeze > "$RUNNER_TEMP/lowest.txt"
          uv pip install --constraint "$RUNNER_TEMP/lowest.txt" --editable ".[dev]"
      - run: CI="" .venv/bin/pytest -n 2 --dist worksteal --ignore-glob "*_browser.py"

  installs:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the check installs from a clone of this clone
      - uses: actions/setup-python@v5
        with:
          python-version: |
            3.11
            3.13
      - run: make installs
