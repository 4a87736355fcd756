# Splits a sweep among four runners, and merges their results. Copy it to .github/workflows/.
name: sweep
on: workflow_dispatch

permissions:
  contents: read

jobs:
  # Shards merge only if they had the same pgoc, so it is built once.
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - run: make dist
      - uses: actions/upload-artifact@v4
        with:
          name: pgolab
          path: dist

  shard:
    needs: build
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-dotnet@v4
        with:
          dotnet-version: 10.0.x
      - uses: actions/download-artifact@v4
        with:
          name: pgolab
      - run: tar -xf pgolab-*.tar.gz
      # A shard with a failed row exits with 4, and so will the merge.
      - run: pgolab-*/bin/pgolab sweep corpora/default.toml --shard ${{ matrix.shard }}/4 --out shard || [ $? = 4 ]
      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: shard

  merge:
    needs: shard
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v4
      - run: tar -xf pgolab/*.tar.gz
      - run: pgolab-*/bin/pgolab merge shard-* --out results
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: results
          path: results
