#!/bin/sh
# Makes sure of what with-slurm.sh runs. What is missing comes from apt.
set -eu
. "$(dirname "$0")/apt.sh"

PACKAGES="slurmctld slurmd slurm-client iproute2"

fail() {
    echo "pgolab: $1." >&2
    exit 2
}

[ "$(id -u)" = 0 ] || fail "the Slurm tests make namespaces and run slurmd, so they need root"

PATH=$PATH:/usr/sbin:/sbin
for program in slurmctld slurmd sbatch ip; do
    command -v "$program" >/dev/null && continue
    # Debian starts the daemons as it installs them, if they have this file to read.
    [ ! -e /etc/slurm/slurm.conf ] || fail "this machine belongs to a cluster; install $PACKAGES yourself"
    # shellcheck disable=SC2086
    install_with_apt $PACKAGES || fail "the Slurm tests need $PACKAGES; install them"
    break
done
