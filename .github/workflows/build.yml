name: Test, build and publish

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        target: [lint, docs]
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make ${{ matrix.target }}

  wheel:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2025]
        # The first builds the abi3 wheel, which serves every CPython that has the GIL.
        python: ["3.13", "3.14t"]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      PYTHONUTF8: "1"
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: cargo test --locked
        if: matrix.python == '3.13'
      - uses: PyO3/maturin-action@v1
        with:
          args: >-
            --release --locked --out dist
            ${{ matrix.python == '3.14t' && '--interpreter python3.14t' || '' }}
            ${{ runner.os == 'macOS' && '--target universal2-apple-darwin' || '' }}
          manylinux: 2_28
      - run: python -m pip install "pip>=25.1"
      - name: Test the abi3 wheel
        if: matrix.python == '3.13'
        run: |
          python -m pip install --group test-core polars pyarrow dist/*.whl
          python -m pytest --numprocesses auto
      - name: Test the free-threaded wheel
        if: matrix.python == '3.14t'
        run: |
          python -m pip install --group test-free-threaded dist/*.whl
          python -m pytest --numprocesses auto tests/test_{threads,process,streams,parity,gather,stability}.py
      - uses: actions/upload-artifact@v4
        with:
          name: dist-${{ matrix.os }}-${{ matrix.python }}
          path: dist

  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - uses: actions/upload-artifact@v4
        with:
          name: dist-source
          path: dist

  oldest:
    needs: sdist
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/download-artifact@v5
        with:
          name: dist-source
          path: dist
      - name: Select the oldest supported Rust
        run: rustup default "$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)"
      - name: Test the sdist on the oldest supported libraries
        run: |
          python -m pip install "pip>=25.1"
          python -m pip install --group test-oldest dist/*.tar.gz
          python -m pytest --numprocesses auto

  publish:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: [check, wheel, sdist, oldest]
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: dist-*
          path: dist
          merge-multiple: true
      - uses: pypa/gh-action-pypi-publish@release/v1
