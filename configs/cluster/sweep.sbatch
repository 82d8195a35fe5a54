#!/bin/sh
# A sweep as a Slurm job array. The directory given to --out must be accessible from every node.
#
#   job=$(sbatch --parsable --array=0-15 sweep.sbatch MODEL --vary R0=1:3:0.1 --out DIR)
#   sbatch --dependency=afterany:$job sweep.sbatch MODEL --vary R0=1:3:0.1 --out DIR
#
# Each task of the array solves one shard. The second job, which is not an array, solves any
# missing points and writes DIR/sweep.csv. Set QSD to the program's path unless it is on the PATH.
#
#SBATCH --job-name=qsd-sweep
#SBATCH --cpus-per-task=1
#SBATCH --time=1:00:00
set -eu

if [ -n "${SLURM_ARRAY_TASK_ID:-}" ]; then
    step=${SLURM_ARRAY_TASK_STEP:-1}
    shard_index=$(((SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN) / step))
    set -- "$@" --shard "$shard_index/$(((SLURM_ARRAY_TASK_MAX - SLURM_ARRAY_TASK_MIN) / step + 1))"
fi
if [ -n "${SLURM_MEM_PER_NODE:-}" ] && [ "$SLURM_MEM_PER_NODE" -gt 0 ]; then
    # Slurm counts megabytes; 20% is reserved for memory that the budget does not count.
    set -- "$@" --memory "$((SLURM_MEM_PER_NODE * 4 / 5))e-3"
fi
exec "${QSD:-qsd}" sweep "$@" --threads "${SLURM_CPUS_PER_TASK:-1}"
