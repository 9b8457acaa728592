#!/bin/sh
# One task of an ibfab job array. Arguments: the folder for results, the working directory, the number of shards, the command.
result=$1/shard-$SLURM_ARRAY_TASK_ID.json
partial=$result.$SLURM_JOB_ID
shards=$3
cd "$2" || exit 2
program=$4
command=$5
shift 5

trap 'rm -f "$partial"; exit 130' INT TERM
"$program" "$command" --shard "$SLURM_ARRAY_TASK_ID/$shards" "$@" >"$partial"
status=$?
case $status in
0 | 1 | 3) [ -s "$partial" ] && mv "$partial" "$result" ;; # It passed, failed or met a bug, and says so in its result.
esac
rm -f "$partial"
exit $status
