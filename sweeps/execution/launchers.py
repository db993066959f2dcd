"""Starting jobs through submitit, on Slurm or on this machine, from a Hydra launcher's settings."""

import io
import math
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
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import submitit
from submitit.core.utils import FailedJobError, FailedSubmissionError

from treebench.support.cores import usable_cores
from treebench.support.errors import TreebenchError, one_line
from treebench.sweeps.execution import sbatch
from treebench.sweeps.execution.sharing import SharedJob
from treebench.sweeps.execution.tickets import Ticket
from treebench.sweeps.execution.worker import Work, Worker

# What submitit takes without the prefix `slurm_`.
_GENERAL = {"timeout_min", "mem_gb", "nodes", "cpus_per_task", "gpus_per_node", "tasks_per_node"}
_NO_TIME_LIMIT = 10 * 365 * 24 * 60


class SubmissionRefused(TreebenchError):
    """Slurm would not take a job."""


@dataclass(frozen=True, order=True)
class Needs:
    """What a piece of work asks for. Only work with equal needs is submitted together."""

    gpu: bool = False
    runs_per_gpu: int = 1


Active = Mapping[Ticket, Needs]
"""The work that is queued or running."""


class Launcher(ABC):
    host: str | None = None
    clusters: str | None = None
    largest_batch: int
    """How many jobs one call of `submit` starts."""
    longest_pause: float
    """Seconds between two looks at the jobs, once nothing has changed for a while."""

    def __init__(self, settings: Mapping[str, Any], parallel: int | None) -> None:
        self.settings = {key: value for key, value in settings.items() if value is not None}
        self.settings.pop("_target_", None)
        self.parallel = parallel
        self.runs_per_gpu: int | None = self.settings.get("runs_per_gpu")
        """The user's value, if any. The caller puts it into each job's `Needs`."""
        self.name = self.settings.pop("name", "treebench")
        self.folder = str(Path(self.settings.pop("submitit_folder")).expanduser().absolute())
        if self.settings.get("nodes", 1) != 1 or self.settings.get("tasks_per_node", 1) != 1:
            raise TreebenchError(
                "a run is one process: hydra.launcher.nodes and tasks_per_node are 1"
            )
        for key in ("timeout_min", "cpus_per_task", "runs_per_gpu"):
            if type(value := self.settings.get(key, 1)) is not int or value < 1:
                raise TreebenchError(
                    f"hydra.launcher.{key} must be a whole number above 0, not {value!r}"
                )
        self.settings.pop("runs_per_gpu", None)

    def runs_per_job(self, needs: Needs) -> int:
        return 1

    def tickets(self, count: int, needs: Needs) -> list[Ticket]:
        """Tickets for so many runs, dealt evenly into as few jobs as can hold them."""
        name, now = f"{self.name}-{uuid.uuid4().hex[:8]}", time.time()
        jobs = math.ceil(count / self.runs_per_job(needs))
        places = (divmod(number, jobs) for number in range(count))
        return [
            Ticket(name, index, self.host, now, self.folder, slot=slot, clusters=self.clusters)
            for slot, index in places
        ]

    def room(self, needs: Needs, active: Active) -> int:
        """How many more runs with these needs can start."""
        jobs = self.largest_batch
        if self.parallel is not None:
            jobs = min(jobs, self.parallel - len({ticket.job for ticket in active}))
        return max(0, jobs) * self.runs_per_job(needs)

    @abstractmethod
    def submit(self, works: Mapping[Ticket, Work], needs: Needs, active: Active) -> list[str]:
        """Start the jobs, and return their ids in the order of `Ticket.index`."""

    def _refuse_in_folder(self, pattern: str) -> None:
        if found := re.search(pattern, self.folder.removesuffix("/%j")):
            raise TreebenchError(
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
            raise TreebenchError(
                "Slurm's sbatch, srun and squeue are not on PATH; use a login node"
            )
        self._refuse_in_folder(r'[%\\\n"]')
        if 60 * self.settings.get("timeout_min", 60) <= self.settings.get("signal_delay_s", 0):
            raise TreebenchError(
                "hydra.launcher.timeout_min must be longer than signal_delay_s, "
                "or every job is told to stop as soon as it starts"
            )
        self.clusters = sbatch.clusters(self.settings, os.environ)
        if self.clusters:
            self.settings["clusters"] = self.clusters

    def runs_per_job(self, needs: Needs) -> int:
        return needs.runs_per_gpu

    def submit(self, works: Mapping[Ticket, Work], needs: Needs, active: Active) -> list[str]:
        workers: dict[int, list[Worker]] = {}
        for ticket, work in works.items():
            workers.setdefault(ticket.index, []).append(Worker(work, ticket.report_path))
        runs = max(map(len, workers.values()))
        settings = sbatch.resources(self.settings, needs.gpu, runs)
        # The rest of the time after the warning is for requeueing. 90 s is submitit's default.
        grace_s = 0.75 * settings.get("signal_delay_s", 90)
        jobs = [
            each[0] if len(each) == 1 else SharedJob(each, grace_s) for each in workers.values()
        ]
        executor = submitit.AutoExecutor(
            self.folder, "slurm", slurm_max_num_timeout=settings.pop("max_num_timeout", 0)
        )
        try:
            executor.update_parameters(
                name=next(iter(works)).name,
                **{k if k in _GENERAL else f"slurm_{k}": v for k, v in settings.items()},
            )
        except (AssertionError, NameError, TypeError, ValueError) as error:
            raise TreebenchError(f"hydra.launcher: {str(error).split('. Valid')[0]}") from None
        environment = self._job_environment(needs.gpu, runs, settings.get("cpus_per_task"))
        try:
            # submitit would print a refusal as well as raise it.
            with _environment(environment), redirect_stderr(io.StringIO()):
                return [job.job_id for job in executor.submit_array(jobs)]
        except (FailedJobError, FailedSubmissionError) as error:
            raise SubmissionRefused(f"Slurm refused the job: {one_line(error)}") from None

    def _job_environment(self, gpu: bool, runs: int, cores: int | None) -> dict[str, str]:
        environment = sbatch.without_overriding_variables(os.environ, self.settings, gpu)
        if "SLURM_JOB_ID" in environment:
            # The driver is a job itself, and srun would take its resources for those of ours.
            for key in [k for k in environment if k.startswith("SLURM_") and k != "SLURM_CONF"]:
                del environment[key]
        if cores:
            # Since Slurm 22.05, srun does not inherit this from sbatch.
            environment["SRUN_CPUS_PER_TASK"] = str(cores)
        if cores or runs > 1:
            environment = _thread_limits((cores or runs) // runs) | environment
        return environment | _gpu_share(runs)


class Local(Launcher):
    """Runs jobs here, and shares out the cores and GPUs. submitit would start all at once."""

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
        self.overloads_gpus = parallel is not None
        cores = usable_cores()
        each = self.settings.get("cpus_per_task")
        # More than eight at once are likelier to run out of memory than to end sooner.
        self.parallel = parallel or max(1, min(cores // (each or 1), 8))
        self.threads = each or max(1, cores // max(1, min(self.parallel, jobs)))
        self.devices: dict[str, str] = {}

    def room(self, needs: Needs, active: Active) -> int:
        if needs.gpu and self.gpus and not self.overloads_gpus:
            free = 1 - min(self._loads(active).values())
            if free < Fraction(1, needs.runs_per_gpu):
                return 0
        return super().room(needs, active)

    def submit(self, works: Mapping[Ticket, Work], needs: Needs, active: Active) -> list[str]:
        [(ticket, work)] = works.items()
        device = os.environ.get("CUDA_VISIBLE_DEVICES")
        environment = _thread_limits(self.threads) | dict(os.environ)
        if needs.gpu and self.gpus:
            loads = self._loads(active)
            device = self.devices[ticket.name] = min(loads, key=loads.__getitem__)
            environment |= _gpu_share(needs.runs_per_gpu)
        # submitit's controller starts a job at most six times.
        executor = submitit.LocalExecutor(self.folder, max_num_timeout=5)
        executor.update_parameters(timeout_min=self.settings.get("timeout_min", _NO_TIME_LIMIT))
        # submitit's controller inherits the blocked SIGINT. Otherwise Ctrl-C would leave the job
        # only one second to save its work.
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            with _environment(environment):
                return [executor.submit(Worker(work, ticket.report_path, device)).job_id]
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)

    def _loads(self, active: Active) -> dict[str, Fraction]:
        """The share of each GPU that is taken."""
        loads = dict.fromkeys(self.gpus, Fraction())
        for ticket, needs in active.items():
            if needs.gpu:
                # An earlier driver chose its devices in the same way.
                device = self.devices.setdefault(ticket.name, min(loads, key=loads.__getitem__))
                loads[device] += Fraction(1, needs.runs_per_gpu)
        return loads


def _gpu_share(runs: int) -> dict[str, str]:
    """The variable that tells a model how many runs share its GPU's memory."""
    return {"TREEBENCH_RUNS_PER_GPU": str(runs)} if runs > 1 else {}


def _thread_limits(threads: int) -> dict[str, str]:
    """The variable that limits the threads of torch, MKL and OpenBLAS."""
    return {"OMP_NUM_THREADS": str(threads)}


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Replace this process's environment for a while, as submitit hands a job no other."""
    before = dict(os.environ)
    os.environ.clear()
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
