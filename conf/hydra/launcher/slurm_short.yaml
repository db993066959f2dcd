# For a scavenger or backfill queue: short slots, and as many of them as a run needs.
defaults:
  - slurm
  - _self_

timeout_min: 120
max_num_timeout: 120
array_parallelism: 128
