# Gates each pull request's compiler against the branch that it targets. Copy it to .github/workflows/.
name: gate
on: pull_request

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # --base-rev builds from the history.
      - uses: actions/setup-dotnet@v4
        with:
          dotnet-version: 10.0.x
      - run: rustup update stable
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cargo/registry
            ~/.cache/pgolab
            target
          key: gate-${{ github.event.pull_request.base.sha }}
          restore-keys: gate-
      - run: make build
      - name: Gate
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          status=0
          target/release/pgolab gate .ci/gate.toml --base-rev "$BASE" \
            --markdown "$GITHUB_STEP_SUMMARY" --json gate.json --junit gate.xml || status=$?
          if [ "$status" = 3 ]; then
            echo "::warning::The gate was inconclusive."
            status=0
          fi
          exit "$status"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: gate
          path: gate.*
