"""The process that submits a sweep's jobs: its folder, its lock and its last words."""

import logging
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from treebench.support.locks import holding
from treebench.sweeps.errors import SweepError, shown
from treebench.sweeps.execution.launchers import Slurm
from treebench.sweeps.execution.pool import Pool
from treebench.sweeps.execution.tickets import Ticket
from treebench.sweeps.grid import MEMBERS_FILE, Grid, Submission, members
from treebench.sweeps.search.tuning import Tuning

log = logging.getLogger(__name__)

DRIVER_LOCK = ".driver.lock"


def find_sweep(new: Path, run_folders: Iterable[Path]) -> Path:
    """The stored sweep of these runs, or else `new`, whose name changes when the project moves."""
    if not new.exists():
        wanted = {folder.resolve() for folder in run_folders}
        for path in sorted(new.parent.glob(f"{new.name.rpartition('_')[0]}_*/{MEMBERS_FILE}")):
            with suppress(SweepError, OSError):
                if wanted and set(members(path.parent)) == wanted:
                    return path.parent
    return new


def driving(folder: Path) -> AbstractContextManager[None]:
    """Be the only process that submits this sweep's jobs."""
    busy = f"{folder}: another process is driving this sweep; `treebench status` shows its jobs"
    return holding(folder / DRIVER_LOCK, busy)


def run_pool(pool: Pool) -> None:
    try:
        pool.run()
    except (KeyboardInterrupt, SweepError):
        if isinstance(pool.launcher, Slurm) and pool.in_flight():
            log.warning("jobs on Slurm go on, and the same command reattaches to them")
        raise


def list_failed_runs(grid: Grid) -> None:
    for folder, error in grid.failures.items():
        _list_failure(folder, error, Submission.read(folder).ticket)


def list_failed_trials(tuning: Tuning) -> None:
    for trial in tuning.failed:
        _list_failure(trial.folder(tuning.search.folder), trial.error, trial.job)


def _list_failure(folder: Path, error: str | None, job: Ticket | None) -> None:
    see = f" (see {shown(job.log)})" if job and job.log.exists() else ""
    log.warning("%s failed: %s%s", shown(folder), error, see)
