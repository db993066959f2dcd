"""Runs that each have a folder of their own, and are wanted once whichever sweep asks."""

import logging
import os
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from treebench.sweeps.errors import shown
from treebench.sweeps.pool import Job, Pool
from treebench.sweeps.records import is_locked, read_records, write_records
from treebench.sweeps.tickets import Ticket
from treebench.sweeps.worker import Report, Work

log = logging.getLogger(__name__)

JOB_FILE = "job.json"
MEMBERS_FILE = "runs.jsonl"


@dataclass(frozen=True)
class Run:
    folder: Path
    work: Work
    gpu: bool
    result: Path
    """Exists once the run is finished."""
    lock: Path
    """Held while a process works on it."""
    fault: str | None = None
    """Why it is bound to fail, if that is known without a job."""


@dataclass(frozen=True)
class Submission:
    """The latest job for a run. It lies in the run's folder, where every sweep finds it."""

    ticket: Ticket | None = None
    error: str | None = None

    @classmethod
    def read(cls, folder: Path) -> "Submission":
        def build(ticket: dict[str, Any] | None, error: str | None) -> Submission:
            return cls(Ticket(**ticket) if ticket else None, error)

        return next(iter(read_records(folder / JOB_FILE, build)), cls())

    def write(self, folder: Path) -> None:
        write_records(folder / JOB_FILE, [asdict(self)])


def members(sweep: Path) -> list[Path]:
    """The folders of a sweep's runs, whether or not they exist yet."""
    return read_records(sweep / MEMBERS_FILE, lambda run: (sweep / run).resolve())


class Grid:
    """Runs may be added while the pool is at work."""

    def __init__(self, folder: Path, pool: Pool) -> None:
        self.folder, self.pool = folder.resolve(), pool
        self.runs: dict[Path, Run] = {}
        self.finished: list[Path] = []
        self.failures: dict[Path, str] = {}

    def add(self, runs: Iterable[Run]) -> None:
        for run in runs:
            if run.folder in self.runs:
                continue
            self.runs[run.folder] = run
            if run.fault:
                self.failures[run.folder] = run.fault
                if not run.result.exists():
                    Submission(Submission.read(run.folder).ticket, run.fault).write(run.folder)
            elif run.result.exists():
                self.finished.append(run.folder)
            else:
                self.pool.add(_RunJob(run, self._record))
        paths = (os.path.relpath(folder.resolve(), self.folder) for folder in self.runs)
        write_records(self.folder / MEMBERS_FILE, ({"run": path} for path in paths))

    def _record(self, folder: Path, error: str | None) -> None:
        if error:
            self.failures[folder] = error
        else:
            self.finished.append(folder)
        count = f"{len(self.finished) + len(self.failures)}/{len(self.runs)}"
        log.info("%s: %s (%s)", shown(folder), f"failed: {error}" if error else "finished", count)


class _RunJob(Job):
    tries_again = True

    def __init__(self, run: Run, on_end: Callable[[Path, str | None], None]) -> None:
        self.run, self.on_end = run, on_end
        self.name, self.gpu, self.work = shown(run.folder), run.gpu, run.work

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
        self.on_end(self.run.folder, error)

    def is_finished(self) -> bool:
        return self.run.result.exists()

    def is_busy(self) -> bool:
        return is_locked(self.run.lock)
