"""The Slurm half of `treebench doctor`: one job that does some work, and then requeues itself."""

import signal
import socket
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from treebench.config.overrides import search_path
from treebench.jobs import driver, launching
from treebench.store.run_folder import DRIVER_LOCK_FILE, locked
from treebench.support.console import show_log
from treebench.support.errors import TreebenchError
from treebench.support.files import read_json, shown, write_json
from treebench.support.locks import is_held
from treebench.sweeps.execution.launchers import Needs
from treebench.sweeps.execution.pool import Job, Pool
from treebench.sweeps.execution.tickets import Ticket
from treebench.sweeps.execution.worker import Report, explain

_FORMAT = 1
_NOTES = "check.json"
_DEFAULTS = ["hydra/launcher=slurm"]


@dataclass(frozen=True)
class Finding:
    name: str
    passed: bool
    detail: str
    """For a failure, its cause and its cure."""


@dataclass(frozen=True)
class ClusterCheck:
    result: Any
    """What the work returned. None if it raised, or never ran."""
    findings: list[Finding]


def check_cluster(
    work: Callable[[], Any], overrides: Sequence[str], *, gpu: bool, config_dir: Path | None = None
) -> ClusterCheck:
    """Run `work`, which returns plain data, in a job. Only Hydra's overrides and `runs` count."""
    ours = [each for each in overrides if launching.is_for_hydra(each) or each.startswith("runs=")]
    hydra = launching.hydra_settings([*_DEFAULTS, *ours, *search_path(config_dir)])
    if not launching.is_slurm(hydra):
        raise TreebenchError("--slurm needs a launcher for Slurm, such as hydra/launcher=slurm")
    # The check's folder is under `runs`, as that is the folder which the nodes must share.
    folder = Path(hydra.sweep.dir).expanduser().resolve() / f"doctor_{uuid.uuid4().hex[:8]}"
    pool = Pool(launching.make_launcher(hydra, folder, None, [], jobs=1))
    job = _CheckJob(partial(_in_job, work, folder), Needs(gpu))
    with driver.driving(folder):
        pool.add(job)
        try:
            pool.run()
        except KeyboardInterrupt:
            if job.latest and job.latest.id:
                raise TreebenchError(
                    f"interrupted; `scancel {job.latest.id}` ends the job"
                ) from None
            raise
    notes = _read_notes(folder)
    return ClusterCheck(notes.get("result"), _judge(notes, job))


class _CheckJob(Job):
    name = "doctor"
    tries_again = True

    def __init__(self, work: Callable[[], None], needs: Needs) -> None:
        self.work, self.needs = work, needs
        self.latest: Ticket | None = None
        self.submissions: set[str] = set()
        self.report = Report()

    def ticket(self) -> Ticket | None:
        return self.latest

    def keep(self, ticket: Ticket) -> None:
        self.latest = ticket
        self.submissions.add(ticket.name)

    def end(self, report: Report) -> None:
        self.report = report


def _in_job(work: Callable[[], Any], folder: Path) -> None:
    notes = _read_notes(folder)

    def note(**facts: Any) -> None:
        notes.update(facts)
        write_json(folder / _NOTES, {"format": _FORMAT, **notes})

    if "warned" in notes:
        note(requeued=True)
    # Like a run's lock, it is held as the job is requeued, and must be free in the next slot.
    show_log()
    with locked(folder, "the job's own lock was still held after its requeue"):
        if "warned" in notes:
            return
        note(host=socket.gethostname(), sees_lock=is_held(folder / DRIVER_LOCK_FILE))
        try:
            note(result=work())
        except Exception as error:
            note(error=explain(error))
        note(warned=True)
        # This is the signal that Slurm sends before the time limit.
        signal.raise_signal(signal.SIGUSR2)


def _read_notes(folder: Path) -> dict[str, Any]:
    return read_json(folder / _NOTES, _FORMAT) if (folder / _NOTES).exists() else {}


def _judge(notes: dict[str, Any], job: _CheckJob) -> list[Finding]:
    assert job.latest
    error, see = job.report.error, f"see {shown(job.latest.log)}"
    if "warned" not in notes:
        cure = (
            "ask for more with hydra.launcher.mem_gb or timeout_min"
            if notes
            else "`runs` and the Python environment must be on a file system that the nodes share"
        )
        return [Finding("job", False, f"{error}; {cure}; {see}")]
    ran = Finding("job", True, f"Slurm job {job.latest.id} ran on {notes['host']}")
    if "error" in notes:
        ran = Finding("job", False, notes["error"])

    requeued = Finding("requeueing", True, "the job requeued itself, and started again")
    if "requeued" not in notes or len(job.submissions) > 1:
        requeued = Finding(
            "requeueing",
            False,
            f"the job could not requeue itself ({error or 'it had to be submitted again'}); "
            "nodes need `scontrol` and a partition that allows it, and hydra.launcher needs "
            "max_num_timeout above 0; or else set timeout_min above a whole run's time",
        )
    return [ran, requeued, _judge_locks(notes, error if "requeued" in notes else None)]


def _judge_locks(notes: dict[str, Any], error: str | None) -> Finding:
    cure = "put `runs` and $TREEBENCH_CACHE on a file system whose locks reach all nodes"
    if not notes["sees_lock"]:
        cause = f"{notes['host']} does not see a lock that this machine holds"
        return Finding(
            "locks", False, f"{cause}, as with Lustre's localflock or NFS's nolock; {cure}"
        )
    if error:
        return Finding("locks", False, f"{error}; {cure}")
    if notes["host"] == socket.gethostname():
        return Finding(
            "locks", True, "they hold between processes; the job ran on this very machine"
        )
    return Finding("locks", True, f"they hold between this machine and {notes['host']}")
