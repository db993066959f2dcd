"""How many cores there are to work with."""

import os


def usable_cores() -> int:
    """The cores that this process may run on: in a Slurm job, the job's and not the node's."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
