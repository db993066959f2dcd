"""How many processor cores this process may use."""

import os


def usable_cores() -> int:
    """The cores of this job or process, which on a cluster are fewer than the node's."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # Not every cluster binds a job to its cores.
    return _at_most(cores or 1, "SLURM_CPUS_PER_TASK")


def default_threads() -> int:
    """The threads of a run that names no number. A sweep shares out cores by `OMP_NUM_THREADS`."""
    return _at_most(usable_cores(), "OMP_NUM_THREADS")


def _at_most(count: int, variable: str) -> int:
    limit = os.environ.get(variable, "")
    return min(count, int(limit) or count) if limit.isdecimal() else count
