#!/bin/sh
# Makes sure of what `make bench` sets pgolab beside. What is missing comes from apt if we are root.
set -eu
. "$(dirname "$0")/apt.sh"

PACKAGES="hyperfine mono-runtime libmono-system-core4.0-cil"

# shellcheck disable=SC2086
{ command -v hyperfine && command -v mono; } >/dev/null || install_with_apt $PACKAGES || {
    echo "pgolab: the benchmarks need $PACKAGES; install them." >&2
    exit 2
}
