"""Starting jobs through submitit, on Slurm or on this machine, from a Hydra launcher's settings."""

import io
import os
import re
import shutil
import signal
import socket
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr
from pathlib import Path
from typing import Any

import submitit
from submitit.core.utils import FailedJobError, FailedSubmissionError

from treebench.sweeps.errors import SweepError, one_line
from treebench.sweeps.tickets import Ticket
from treebench.sweeps.worker import Work, Worker

# What submitit takes without the prefix `slurm_`.
_GENERAL = {"timeout_min", "mem_gb", "nodes", "cpus_per_task", "gpus_per_node", "tasks_per_node"}
_NO_TIME_LIMIT = 10 * 365 * 24 * 60


class SubmissionRefused(SweepError):
    """Slurm would not take a job."""


class Launcher(ABC):
    host: str | None = None
    largest_batch: int
    """How many jobs one call of `submit` takes."""
    longest_pause: float
    """Seconds between two looks at the jobs, once nothing has changed for a while."""

    def __init__(self, settings: Mapping[str, Any], parallel: int | None) -> None:
        self.settings = {key: value for key, value in settings.items() if value is not None}
        self.settings.pop("_target_", None)
        self.parallel = parallel
        self.name = self.settings.pop("name", "treebench")
        self.folder = str(Path(self.settings.pop("submitit_folder")).expanduser().absolute())
        if self.settings.get("nodes", 1) != 1 or self.settings.get("tasks_per_node", 1) != 1:
            raise SweepError("a run is one process: hydra.launcher.nodes and tasks_per_node are 1")
        for key in ("timeout_min", "cpus_per_task"):
            if type(value := self.settings.get(key, 1)) is not int or value < 1:
                raise SweepError(
                    f"hydra.launcher.{key} must be a whole number above 0, not {value!r}"
                )

    def tickets(self, count: int) -> list[Ticket]:
        name = f"{self.name}-{uuid.uuid4().hex[:8]}"
        return [Ticket(name, index, self.host, time.time(), self.folder) for index in range(count)]

    def room(self, gpu: bool, active: Mapping[Ticket, bool]) -> int:
        """How many more jobs can start. `active` says of each one in flight if it needs a GPU."""
        if self.parallel is None:
            return self.largest_batch
        return max(0, min(self.largest_batch, self.parallel - len(active)))

    @abstractmethod
    def submit(
        self, jobs: Mapping[Ticket, Work], gpu: bool, active: Mapping[Ticket, bool]
    ) -> list[str]:
        """Start the jobs, and return their ids."""

    def _refuse_in_folder(self, pattern: str) -> None:
        if found := re.search(pattern, self.folder.removesuffix("/%j")):
            raise SweepError(
                f"{self.folder}: submitit cannot keep logs in a path with {found[0]!r} in it; "
                "choose another hydra.sweep.dir"
            )


class Slurm(Launcher):
    # Slurm's default MaxArraySize is 1001.
    largest_batch = 1000
    longest_pause = 30

    def __init__(self, settings: Mapping[str, Any], parallel: int | None) -> None:
        super().__init__(settings, parallel)
        if not all(map(shutil.which, ("sbatch", "srun", "squeue"))):
            raise SweepError("Slurm's sbatch, srun and squeue are not on PATH; use a login node")
        self._refuse_in_folder(r'[%\\\n"]')
        if 60 * self.settings.get("timeout_min", 60) <= self.settings.get("signal_delay_s", 0):
            raise SweepError(
                "hydra.launcher.timeout_min must be longer than signal_delay_s, "
                "or every job is told to stop as soon as it starts"
            )

    def resources(self, gpu: bool) -> dict[str, Any]:
        """The settings for a job that needs a GPU, or for one that must not take one."""
        settings = dict(self.settings)
        cpu_partition = settings.pop("cpu_partition", None)
        extra = settings["additional_parameters"] = dict(settings.get("additional_parameters", {}))
        if gpu:
            given = [*settings, *extra]
            gres = f"{settings.get('gres')} {extra.get('gres')}"
            if "gpu" not in gres and not any(key.startswith("gpus") for key in given):
                settings["gpus_per_node"] = 1
            if settings.get("gpus_per_node") == 0:
                del settings["gpus_per_node"]
            return settings
        for group in (settings, extra):
            for key in [key for key in group if "gpu" in key]:
                del group[key]
            if gres := ",".join(x for x in group.pop("gres", "").split(",") if "gpu" not in x):
                group["gres"] = gres
        if cpu_partition:
            settings["partition"] = cpu_partition
            # It names a kind of GPU node.
            settings.pop("constraint", None)
        return settings

    def submit(
        self, jobs: Mapping[Ticket, Work], gpu: bool, active: Mapping[Ticket, bool]
    ) -> list[str]:
        settings = self.resources(gpu)
        executor = submitit.AutoExecutor(
            self.folder, "slurm", slurm_max_num_timeout=settings.pop("max_num_timeout", 0)
        )
        try:
            executor.update_parameters(
                name=next(iter(jobs)).name,
                **{k if k in _GENERAL else f"slurm_{k}": v for k, v in settings.items()},
            )
        except (AssertionError, NameError, TypeError, ValueError) as error:
            raise SweepError(f"hydra.launcher: {str(error).split('. Valid')[0]}") from None
        environment = dict(os.environ)
        if "SLURM_JOB_ID" in environment:
            # The driver is a job itself, and srun would take its resources for those of ours.
            for key in [k for k in environment if k.startswith("SLURM_") and k != "SLURM_CONF"]:
                del environment[key]
        if cores := settings.get("cpus_per_task"):
            # Since Slurm 22.05, srun does not inherit this from sbatch.
            environment["SRUN_CPUS_PER_TASK"] = str(cores)
            environment = _thread_limits(cores) | environment
        workers = [Worker(work, ticket.report_path) for ticket, work in jobs.items()]
        try:
            # submitit would print a refusal as well as raise it.
            with _environment(environment), redirect_stderr(io.StringIO()):
                return [job.job_id for job in executor.submit_array(workers)]
        except (FailedJobError, FailedSubmissionError) as error:
            raise SubmissionRefused(f"Slurm refused the job: {one_line(error)}") from None


class Local(Launcher):
    """submitit would start all jobs at once, on one GPU; this shares out the cores and GPUs."""

    largest_batch = 1
    longest_pause = 1

    def __init__(
        self, settings: Mapping[str, Any], parallel: int | None, jobs: int, gpus: Sequence[str]
    ) -> None:
        """`jobs` is the size of the whole sweep, and `gpus` the devices to share out."""
        super().__init__(settings, parallel)
        self._refuse_in_folder("%[jtAa]")
        self.host = socket.gethostname()
        self.gpus = list(gpus)
        self.shares_gpus = parallel is not None
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        each = self.settings.get("cpus_per_task")
        # More than eight at once are likelier to run out of memory than to end sooner.
        self.parallel = parallel or max(1, min((cores or 1) // (each or 1), 8))
        self.threads = each or max(1, (cores or 1) // max(1, min(self.parallel, jobs)))
        self.devices: dict[str, str] = {}

    def room(self, gpu: bool, active: Mapping[Ticket, bool]) -> int:
        if gpu and self.gpus and not self.shares_gpus and sum(active.values()) >= len(self.gpus):
            return 0
        return super().room(gpu, active)

    def submit(
        self, jobs: Mapping[Ticket, Work], gpu: bool, active: Mapping[Ticket, bool]
    ) -> list[str]:
        [(ticket, work)] = jobs.items()
        device = os.environ.get("CUDA_VISIBLE_DEVICES")
        if gpu and self.gpus:
            taken = [self.devices.get(each.name) for each in active]
            device = self.devices[ticket.name] = min(self.gpus, key=taken.count)
        # submitit's controller starts a job at most six times.
        executor = submitit.LocalExecutor(self.folder, max_num_timeout=5)
        executor.update_parameters(timeout_min=self.settings.get("timeout_min", _NO_TIME_LIMIT))
        # The controller inherits this. On Ctrl-C it would give the job one second to save its work.
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            with _environment(_thread_limits(self.threads) | dict(os.environ)):
                return [executor.submit(Worker(work, ticket.report_path, device)).job_id]
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


def _thread_limits(threads: int) -> dict[str, str]:
    """torch, MKL and OpenBLAS all follow this, unless the user has set their own variables."""
    return {"OMP_NUM_THREADS": str(threads)}


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    """submitit hands a job the environment of this process, and takes no other."""
    before = dict(os.environ)
    os.environ.clear()
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
