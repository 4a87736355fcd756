#!/bin/bash
# Stands in for sbatch, squeue and scancel, by the name that it is called with. A queued task is a script in
# $LAB/queue/CLUSTER. Line N of $LAB/plan says what the Nth sbatch does, and tasks wait until the plan is used up.
name=$(basename "$0")
cluster=local
[[ "$*" =~ (--clusters=|-M\ )([a-z]+) ]] && cluster=${BASH_REMATCH[2]}
queue=$LAB/queue/$cluster
mkdir -p "$queue"
echo "$name $cluster" >> "$LAB/calls"
submissions=$(grep -c sbatch "$LAB/calls")

case $name in
sbatch)
    action=$(sed -n "${submissions}p" "$LAB/plan")
    while [ "$1" != --array ]; do shift; done
    tasks=$(seq "${2%-*}" "${2#*-}")
    while [ "$1" != --chdir ]; do shift; done
    shift 2
    [[ $action == *lose-2* ]] && tasks=${tasks/2/}
    [[ $action == *queue* ]] && for task in $tasks; do
        printf '%q ' env "SLURM_ARRAY_TASK_ID=$task" sh "$@" > "$queue/$task"
    done
    [[ $action == *time-out* ]] && { echo "sbatch: error: Socket timed out on send/recv operation" >&2; exit 1; }
    [[ $action == *refuse* ]] && { echo "sbatch: error: invalid partition specified" >&2; exit 1; }
    echo "$submissions;$cluster"
    ;;
squeue)
    echo "CLUSTER: $cluster"
    for task in $(ls "$queue"); do
        echo "$task RUNNING None"
        if [ "$submissions" -ge "$(wc -l < "$LAB/plan")" ]; then
            (cd / && bash "$queue/$task") >> "$LAB/log" 2>&1
            rm "$queue/$task"
        fi
    done
    ;;
scancel)
    rm -f "$queue"/*
    ;;
esac
