#!/bin/sh
# Usage: executed-bytes.sh BINARY [ARG]...
# Runs a binary that pgoc built under Valgrind, and prints the size of the managed methods that ran.
set -eu

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

PGOC_HEAP_MB=1024 valgrind --quiet --tool=callgrind --compress-strings=no --separate-recs=1 --demangle=no \
    --callgrind-out-file="$scratch/calls" "$@" >/dev/null
sed -n 's/^fn=//p' "$scratch/calls" >"$scratch/ran"
# Managed methods are the only global symbols. A name starts after the address, the size and the letter.
nm --print-size --radix=d "$1" |
    awk 'NR == FNR { ran[$0]; next } $3 == "T" && substr($0, 37) in ran { bytes += $2 } END { print bytes }' "$scratch/ran" -
