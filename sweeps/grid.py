"""Runs that each have a folder of their own, and are wanted once whichever sweep asks."""

import logging
import os
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

import pydantic

from treebench.store.formats import read_sweep_records, write_sweep_records
from treebench.store.run_folder import JOB_FILE, MEMBERS_FILE
from treebench.support.errors import DamagedFile
from treebench.support.files import shown
from treebench.sweeps.execution.launchers import Needs
from treebench.sweeps.execution.pool import Job, Pool
from treebench.sweeps.execution.tickets import Ticket
from treebench.sweeps.execution.worker import Report, Work

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    folder: Path
    work: Work
    needs: Needs
    is_finished: Callable[[], bool]
    is_busy: Callable[[], bool]
    """Whether some process is working on it."""
    fault: str | None = None
    """Why it is bound to fail, if that is known without a job."""
    family: str | None = None
    """Runs of one family go one at a time until one has finished. The rest can use its model."""


@pydantic.dataclasses.dataclass(frozen=True)
class Submission:
    """The latest job for a run. It lies in the run's folder, where every sweep finds it."""

    ticket: Ticket | None = None
    error: str | None = None

    @classmethod
    def read(cls, folder: Path) -> "Submission":
        """Read a run's record. A damaged one counts as none, as the run's lock guards its job."""
        try:
            return next(iter(read_sweep_records(folder / JOB_FILE, cls)), cls())
        except DamagedFile as error:
            return cls(error=str(error))

    def write(self, folder: Path) -> None:
        write_sweep_records(folder / JOB_FILE, [asdict(self)])


def members(sweep: Path) -> list[Path]:
    """The folders of a sweep's runs, whether or not they exist yet."""
    return read_sweep_records(sweep / MEMBERS_FILE, lambda run: (sweep / run).resolve())


class Grid:
    """The runs of one sweep. More may be added while the pool is at work."""

    def __init__(self, folder: Path, pool: Pool) -> None:
        self.folder, self.pool = folder.resolve(), pool
        self.runs: dict[Path, Run] = {}
        self.finished: list[Path] = []
        self.failures: dict[Path, str] = {}
        # For each family that has a run in flight and none finished, the runs that wait for it.
        self._held: dict[str, list[Run]] = {}

    def add(self, runs: Iterable[Run]) -> None:
        to_do = []
        for run in runs:
            if run.folder in self.runs:
                continue
            self.runs[run.folder] = run
            if run.fault:
                self.failures[run.folder] = run.fault
                if not run.is_finished():
                    Submission(Submission.read(run.folder).ticket, run.fault).write(run.folder)
            elif run.is_finished():
                self.finished.append(run.folder)
            else:
                to_do.append(run)
        self._start(to_do)
        paths = (os.path.relpath(folder.resolve(), self.folder) for folder in self.runs)
        write_sweep_records(self.folder / MEMBERS_FILE, ({"run": path} for path in paths))

    def _start(self, runs: list[Run]) -> None:
        trained = {self.runs[folder].family for folder in self.finished}
        for run in runs:
            if run.family in self._held:
                self._held[run.family].append(run)
                continue
            if run.family is not None and run.family not in trained:
                self._held[run.family] = []
            self.pool.add(_RunJob(run, self._record))

    def _record(self, run: Run, error: str | None) -> None:
        if error:
            self.failures[run.folder] = error
        else:
            self.finished.append(run.folder)
        count = f"{len(self.finished) + len(self.failures)}/{len(self.runs)}"
        log.info(
            "%s: %s (%s)", shown(run.folder), f"failed: {error}" if error else "finished", count
        )
        if run.family in self._held:
            self._start(self._held.pop(run.family))


class _RunJob(Job):
    tries_again = True

    def __init__(self, run: Run, on_end: Callable[[Run, str | None], None]) -> None:
        self.run, self.on_end = run, on_end
        self.name, self.needs, self.work = shown(run.folder), run.needs, run.work

    def ticket(self) -> Ticket | None:
        return Submission.read(self.run.folder).ticket

    def keep(self, ticket: Ticket) -> None:
        Submission(ticket).write(self.run.folder)

    def end(self, report: Report) -> None:
        error = None if self.is_finished() else report.error
        if error:
            Submission(self.ticket(), error).write(self.run.folder)
        else:
            (self.run.folder / JOB_FILE).unlink(missing_ok=True)
        self.on_end(self.run, error)

    def is_finished(self) -> bool:
        return self.run.is_finished()

    def is_busy(self) -> bool:
        return self.run.is_busy()
