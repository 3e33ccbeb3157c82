#!/usr/bin/env bash
# A Slurm batch template: one rank for each GPU. Copy it, set the sizes below, and submit it with
#
#   sbatch job.sbatch app.jar [ARGUMENT...]
#
#SBATCH --job-name=jccl
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gres=gpu:4
#SBATCH --cpus-per-task=8
#SBATCH --time=01:00:00
set -euo pipefail

# -K ends the whole step as soon as one rank fails.
# Some releases of srun do not take the cores per task from the batch job, and would give each JVM only one.
# Add --mpi=pmix to start through MPI, which the host back end then uses between machines instead of TCP.
# Add --mpi=none if the cluster turns PMIx on for every step and the nodes have no MPI.
srun -K --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" java -jar "$@"
