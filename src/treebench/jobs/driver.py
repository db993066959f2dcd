"""The process that submits a sweep's jobs: its folder, its lock and its last words."""

import logging
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from treebench.store.run_folder import DRIVER_LOCK_FILE, MEMBERS_FILE
from treebench.support.errors import TreebenchError
from treebench.support.files import shown
from treebench.support.locks import holding
from treebench.sweeps.execution.launchers import Slurm
from treebench.sweeps.execution.pool import Pool
from treebench.sweeps.execution.tickets import Ticket
from treebench.sweeps.grid import Grid, Submission, members
from treebench.sweeps.search.tuning import Tuning

log = logging.getLogger(__name__)


def find_sweep(new: Path, run_folders: Iterable[Path]) -> Path:
    """The stored sweep of these runs, or else `new`, whose name changes when the project moves."""
    if not new.exists():
        wanted = {folder.resolve() for folder in run_folders}
        for path in sorted(new.parent.glob(f"{new.name.rpartition('_')[0]}_*/{MEMBERS_FILE}")):
            with suppress(TreebenchError, OSError):
                if wanted and set(members(path.parent)) == wanted:
                    return path.parent
    return new


def driving(folder: Path) -> AbstractContextManager[None]:
    """Be the only process that submits this sweep's jobs."""
    busy = f"{folder}: another process is driving this sweep; `treebench status` shows its jobs"
    return holding(folder / DRIVER_LOCK_FILE, busy)


def run_pool(pool: Pool) -> None:
    try:
        pool.run()
    except (KeyboardInterrupt, OSError, TreebenchError):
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
