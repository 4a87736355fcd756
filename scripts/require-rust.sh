#!/bin/sh
# Usage: require-rust.sh [rustfmt] [clippy]
# Fails, saying what to install, unless cargo and the named components are present.
set -eu

if ! command -v cargo >/dev/null; then
    echo "pgolab: cargo is not on PATH. Install Rust from https://rustup.rs, then run make again." >&2
    exit 2
fi

for component in "$@"; do
    if ! cargo "${component#rust}" --version >/dev/null 2>&1; then
        echo "pgolab: $component is missing. Install it with: rustup component add $component" >&2
        exit 2
    fi
done
