# Gates each pull request's compiler against the branch that it targets. Copy it to .github/workflows/.
name: gate
on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

env:
  CACHED: |
    ~/.cargo/registry
    ~/.cache/pgolab
    target

jobs:
  # A pull request can read the caches of its target branch, but not those of other pull requests. So each push to that
  # branch builds the compiler that they will be gated against.
  fill-cache:
    if: github.event_name == 'push'
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-dotnet@v4
        with:
          dotnet-version: 10.0.x
      - run: rustup update stable
      - uses: actions/cache@v4
        with:
          path: ${{ env.CACHED }}
          key: gate-${{ github.sha }}
          restore-keys: gate-
      - run: make build
      - name: Build this commit as a base
        run: |
          target/release/pgolab gate .ci/gate.toml --base-rev HEAD --metrics code-size

  gate:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-24.04
    steps:
      # This checks out the pull request merged into its target branch, so HEAD^1 is the commit that it was merged into.
      # The event's `base.sha` may be older, and others' changes would then count as this one's.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
      - uses: actions/setup-dotnet@v4
        with:
          dotnet-version: 10.0.x
      - run: rustup update stable
      - name: Find the base
        id: base
        run: |
          echo "sha=$(git rev-parse HEAD^1)" >> "$GITHUB_OUTPUT"
      - uses: actions/cache/restore@v4
        with:
          path: ${{ env.CACHED }}
          key: gate-${{ steps.base.outputs.sha }}
          restore-keys: gate-
      - run: make build
      - name: Gate
        run: |
          status=0
          target/release/pgolab gate .ci/gate.toml --base-rev HEAD^1 \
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
