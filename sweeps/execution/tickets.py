"""Finding a submitted job again, from any process."""

import os
import socket
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import psutil
import pydantic
from submitit.core.utils import JobPaths

from treebench.support.errors import TreebenchError, one_line
from treebench.sweeps.execution.worker import Report

# Any other state, such as COMPLETING on the way back into the queue, may lead to more work.
_LAST_STATES = {
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
}


class SlurmUnreachable(TreebenchError):
    """Slurm did not answer, which says nothing about its jobs."""


@pydantic.dataclasses.dataclass(frozen=True)
class Ticket:
    """A job's address. It is stored before submission and again with the id, so no job is lost."""

    name: str
    """The submission's unique name. On Slurm it is the job's name."""
    index: int
    """The job's place in its array."""
    host: str | None
    """Where a local job runs. None on Slurm."""
    submitted: float
    folder: str
    """submitit's folder, in which %j stands for the job's id."""
    id: str | None = None
    slot: int = 0
    """The run's place among those that share the job."""
    clusters: str | None = None
    """sbatch's `--clusters`."""

    @property
    def job(self) -> str:
        """A name for the job that is known before its id, and is unique across clusters."""
        return f"{self.name} {self.index}"

    @property
    def report_path(self) -> Path:
        parent = JobPaths.get_first_id_independent_folder(self.folder)
        slot = f"-{self.slot}" if self.slot else ""
        return parent / "reports" / f"{self.name}-{self.index}{slot}.json"

    @property
    def log(self) -> Path:
        paths = JobPaths(self.folder, self.id)
        return paths.stderr if paths.stderr.exists() else paths.stdout

    def report(self) -> Report:
        return Report.read(self.report_path)


@dataclass(frozen=True)
class State:
    name: str | None = None
    """One of Slurm's states, or None for a job of which there is no trace."""
    reason: str = ""

    @property
    def alive(self) -> bool:
        return self.name is not None and self.name not in _LAST_STATES


def look_up(tickets: Iterable[Ticket]) -> dict[Ticket, State]:
    """The state of each job, with one call to Slurm for each value of `clusters`."""
    queue = cache(_queue)

    def state(ticket: Ticket) -> State:
        if ticket.host:
            return _local_state(ticket)
        key = ticket.id if ticket.id and not ticket.clusters else ticket.job
        return queue(ticket.clusters).get(key, State())

    return {ticket: state(ticket) for ticket in tickets}


def _local_state(ticket: Ticket) -> State:
    pid = ticket.id or ticket.report().job
    if not pid:
        return State()
    try:
        process = psutil.Process(int(pid))
        # A process that is younger than the job has only inherited its number. Under another host
        # name, so has an older one; but a Mac changes its name with the network.
        delay_s = process.create_time() - ticket.submitted
        is_ours = delay_s < 60 and (ticket.host == socket.gethostname() or delay_s > -5)
        return State("RUNNING") if is_ours and process.status() != psutil.STATUS_ZOMBIE else State()
    except psutil.Error:
        return State()


def _queue(clusters: str | None) -> dict[str, State]:
    """The user's jobs, by id and by `Ticket.job`. Unlike sacct, squeue needs no accounting."""
    command = ["squeue", "--noheader", "--all", "--array", "--states=all"]
    command += [f"--user={os.getuid()}", "--format=%i|%K|%T|%r|%j"]
    command += [f"--clusters={clusters}"] if clusters else []
    # SQUEUE_PARTITION and the like would hide jobs.
    hiding = ("SQUEUE_", "SLURM_CLUSTERS")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(hiding)}
    try:
        answer = subprocess.run(
            command, capture_output=True, errors="replace", env=environment, timeout=120
        )
    except FileNotFoundError:
        return {}
    except subprocess.TimeoutExpired:
        raise SlurmUnreachable("squeue did not answer within two minutes") from None
    if answer.returncode:
        raise SlurmUnreachable(f"squeue failed: {one_line(answer.stderr)}")
    states = {}
    for line in answer.stdout.splitlines():
        if len(fields := line.split("|", 4)) == 5:
            job, index, name, reason, job_name = fields
            state = State(name, "" if reason == "None" else reason)
            states[job] = states[f"{job_name} {index if index.isdigit() else 0}"] = state
    return states
