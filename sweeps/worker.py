"""What runs inside a job, and the report that it leaves for the driver."""

import os
import signal
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import submitit
from submitit.core.utils import UncompletedJobError

from treebench.sweeps.errors import SweepError, one_line
from treebench.sweeps.records import read_records, write_records

Work = Callable[[], float | None]


@dataclass
class Report:
    """Plain data, since an exception or a result need not survive pickling."""

    job: str | None = None
    started: float | None = None
    ended: float | None = None
    value: float | None = None
    error: str | None = None

    @classmethod
    def read(cls, path: Path) -> "Report":
        return next(iter(read_records(path, cls)), cls())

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
        write_records(self.report, [asdict(report)])
        if environment.cluster == "local":
            self._behave_like_any_process()
        try:
            report.value = self.work()
        except Exception as error:
            report.error, report.ended = _explain(error), time.time()
            write_records(self.report, [asdict(report)])
            raise
        report.ended = time.time()
        write_records(self.report, [asdict(report)])

    def _behave_like_any_process(self) -> None:
        os.environ.pop("CUDA_VISIBLE_DEVICES", None)
        if self.gpus is not None:
            os.environ["CUDA_VISIBLE_DEVICES"] = self.gpus
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})


def _explain(error: Exception) -> str:
    if isinstance(error, UncompletedJobError):
        return (
            "out of time, and not requeued again; raise hydra.launcher.timeout_min, "
            "or on Slurm hydra.launcher.max_num_timeout"
        )
    return one_line(error if isinstance(error, SweepError) else f"{type(error).__name__}: {error}")
