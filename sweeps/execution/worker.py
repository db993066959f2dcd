"""What runs inside a job, and the report that it leaves for the driver."""

import errno
import os
import signal
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import pydantic
import submitit
from submitit.core.utils import UncompletedJobError

from treebench.store import migrate
from treebench.store.formats import read_sweep_records, write_sweep_records
from treebench.support.errors import DamagedFile, TreebenchError, one_line

Work = Callable[[], float | None]

_DISK_FAULTS = list(map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.ESTALE)))
"""The system's messages for a failing disk, which libraries often pass on without a number."""


@pydantic.dataclasses.dataclass
class Report:
    """A job's outcome, as plain data, since an exception or a result need not survive pickling."""

    job: str | None = None
    started: float | None = None
    ended: float | None = None
    value: float | None = None
    error: str | None = None
    interrupted: bool = False
    """Whether the error is that of a job which it shares, and which may yet be requeued."""
    blameless: bool = False
    """Whether a disk or a node failed, so that the same work could succeed another time."""

    @classmethod
    def read(cls, path: Path) -> "Report":
        """Read a report. A damaged one counts as none, and the job is then judged by its state."""
        try:
            return next(
                iter(read_sweep_records(path, lambda **line: cls(**migrate.failure(**line)))), cls()
            )
        except DamagedFile:
            return cls()

    def write(self, path: Path) -> None:
        write_sweep_records(path, [asdict(self)])

    def fail(self, error: Exception) -> None:
        self.error, self.ended = explain(error), time.time()
        self.blameless = any(words in self.error for words in _DISK_FAULTS)

    @property
    def succeeded(self) -> bool:
        return self.ended is not None and self.error is None


@dataclass
class Worker(submitit.helpers.Checkpointable):
    """A job's callable. After a requeue it calls `work` again, which must resume by itself."""

    work: Work
    report: Path
    gpus: str | None = None
    """CUDA_VISIBLE_DEVICES for a local job, from which submitit would hide them all."""

    def __call__(self) -> None:
        environment = submitit.JobEnvironment()
        report = Report(environment.job_id, Report.read(self.report).started or time.time())
        report.write(self.report)
        if environment.cluster == "local":
            self._behave_like_any_process()
        try:
            report.value = self.work()
        except Exception as error:
            report.fail(error)
            report.write(self.report)
            raise
        report.ended = time.time()
        report.write(self.report)

    def _behave_like_any_process(self) -> None:
        os.environ.pop("CUDA_VISIBLE_DEVICES", None)
        if self.gpus is not None:
            os.environ["CUDA_VISIBLE_DEVICES"] = self.gpus
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})


def explain(error: Exception) -> str:
    """An error as one line, which keeps the system's own words if it was the system that failed."""
    if isinstance(error, UncompletedJobError):
        return (
            "out of time, and not requeued again; raise hydra.launcher.timeout_min, "
            "or on Slurm hydra.launcher.max_num_timeout"
        )
    line = one_line(
        error if isinstance(error, TreebenchError) else f"{type(error).__name__}: {error}"
    )
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, OSError) and cause.strerror and cause.strerror not in line:
            line += f" ({cause.strerror})"
        cause = cause.__cause__
    return line
