# One SLURM job a bin. `bins_per_job` in your config wins over this.
set-scatter:
  bins_per_job: 1

# Your account and partition, if SLURM's defaults are not right. Or, on the command line:
#   --default-resources slurm_account=NAME slurm_partition=NAME
# default-resources:
#   slurm_account: NAME
#   slurm_partition: NAME

executor: slurm
jobs: 200 # Queued or running at once.
max-jobs-per-timespan: 10/1s
retries: 2 # The second attempt has twice the memory and time, and the third three times.
latency-wait: 60
slurm-status-command: squeue # With sacct, a cancelled job can hang the run.

# As in profiles/local, for a run by `snakemake` itself.
keep-going: true
quiet: [reason, host]
scheduler: greedy
