"""What runs inside a job, and the report that it leaves for the driver."""

import os
import signal
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import pydantic
import submitit
from submitit.core.utils import UncompletedJobError

from treebench.sweeps.errors import SweepError, one_line
from treebench.sweeps.records import DamagedRecord, read_records, write_records

Work = Callable[[], float | None]


@pydantic.dataclasses.dataclass
class Report:
    """Plain data, since an exception or a result need not survive pickling."""

    job: str | None = None
    started: float | None = None
    ended: float | None = None
    value: float | None = None
    error: str | None = None
    interrupted: bool = False
    """Whether the error is that of a job which it shares, and which may yet be requeued."""

    @classmethod
    def read(cls, path: Path) -> "Report":
        """A damaged report says as little as none: the job is then judged by its state."""
        try:
            return next(iter(read_records(path, cls)), cls())
        except DamagedRecord:
            return cls()

    def write(self, path: Path) -> None:
        write_records(path, [asdict(self)])

    @property
    def succeeded(self) -> bool:
        return self.ended is not None and self.error is None


@dataclass
class Worker(submitit.helpers.Checkpointable):
    """Requeued, it calls `work` again from the top, which must resume by itself."""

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
            report.error, report.ended = explain(error), time.time()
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
    """One line, which keeps the system's own words if it was the system that failed."""
    if isinstance(error, UncompletedJobError):
        return (
            "out of time, and not requeued again; raise hydra.launcher.timeout_min, "
            "or on Slurm hydra.launcher.max_num_timeout"
        )
    line = one_line(error if isinstance(error, SweepError) else f"{type(error).__name__}: {error}")
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, OSError) and cause.strerror and cause.strerror not in line:
            line += f" ({cause.strerror})"
        cause = cause.__cause__
    return line
