# Every combination of the values given. Finished runs are skipped, and queued ones followed.
_target_: hydra_plugins.treebench_sweepers.GridSweeper
parallel: null  # jobs in flight; null: all on Slurm, and here one for each core or GPU, up to 8
params: null    # values to sweep, for a config file, as in {seed: "1,2,3"}
