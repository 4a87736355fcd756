#!/bin/sh
# Usage: with-slurm.sh COMMAND...
# Runs a command beside a Slurm cluster of two nodes, `one` and `two`. Its daemons trust anyone, so they get a network
# that nothing else can reach. They also get their own process ids, so that all of them end when the command does.
set -eu

if [ "$1" != --inside ]; then
    cluster=$(mktemp -d)
    trap 'rm -rf "$cluster"' EXIT
    trap 'exit 130' HUP INT TERM
    unshare --net --pid --fork --kill-child --mount-proc "$0" --inside "$cluster" "$@"
    exit
fi
cluster=$2
shift 2
PATH=$PATH:/usr/sbin:/sbin
addresses=$(ip -oneline address)
if [ $$ != 1 ] || [ -n "$addresses" ]; then
    echo "pgolab: these are no new namespaces, so Slurm must not start here." >&2
    exit 2
fi

# Slurm resolves no address, not even 127.0.0.1, unless some interface other than loopback has one.
ip link set lo up
ip link add near type veth peer name far
ip address add 192.0.2.1/24 dev near
ip link set near up
ip link set far up

# The tests refuse any cluster but the one that the second variable names.
export SLURM_CONF="$cluster/slurm.conf" PGOLAB_TEST_SLURM_CONF="$cluster/slurm.conf"
cat >"$SLURM_CONF" <<EOF
ClusterName=pgolab
SlurmctldHost=$(uname -n | cut -d . -f 1)(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
StateSaveLocation=$cluster/state
SlurmdSpoolDir=$cluster/spool-%n
SlurmctldPidFile=$cluster/slurmctld.pid
SlurmdPidFile=$cluster/slurmd-%n.pid
SlurmctldLogFile=$cluster/slurmctld.log
SlurmdLogFile=$cluster/slurmd-%n.log
NodeName=one NodeAddr=127.0.0.1 Port=17001 CPUs=2
NodeName=two NodeAddr=127.0.0.1 Port=17002 CPUs=2
PartitionName=main Nodes=ALL Default=YES
PartitionName=bench Nodes=ALL
EOF
mkdir "$cluster/state" "$cluster/spool-one" "$cluster/spool-two"
slurmctld
slurmd -N one
slurmd -N two

tries=0
until [ "$(sinfo --noheader --partition=main --states=idle --responding --format=%D)" = 2 ]; do
    tries=$((tries + 1))
    if [ "$tries" = 120 ]; then
        tail -n 20 "$cluster"/*.log >&2
        echo "pgolab: Slurm did not start." >&2
        exit 2
    fi
    sleep 0.5
done

# Not by exec: this shell is the first process, and must reap the orphans.
"$@" && exit
