"""Running jobs, here or on Slurm, and finding them again after an interruption."""
