"""Why a job has no result, and whether another attempt could have one."""

import re
from typing import NamedTuple

from treebench.sweeps.execution.tickets import State, Ticket

BLAMELESS_STATES = ("BOOT_FAIL", "NODE_FAIL", "PREEMPTED")
"""States that are the cluster's doing. A job ends in one if Slurm does not requeue it."""

# Up to Slurm 24.11 these lines begin with "slurmstepd: ", and from 25.05 with the time.
_SLURM_NOTICES = re.compile(
    r"\*\*\* (?:JOB|STEP) \S+ ON \S+ (?:CANCELLED|FAILED|UNABLE).*?\*\*\*"
    r"|Detected \d+ oom.kill event|Exceeded (?:job|step) memory limit"
)


class LostJob(NamedTuple):
    cause: str
    blameless: bool
    """Whether a disk or a node failed, and not the work."""


def explain_lost_job(ticket: Ticket, state: State) -> LostJob:
    """Why a job has ended without leaving a report."""
    if ticket.host:
        return LostJob(f"process {ticket.id} was killed, by hand or for lack of memory", False)
    job = f"Slurm job {ticket.id}"
    if state.name:
        # A job that ends by itself without a report may have had no room to write one.
        blameless = state.name in (*BLAMELESS_STATES, "FAILED", "COMPLETED")
        return LostJob(f"{job} ended as {state.name}, without a result", blameless)
    # Slurm forgets a job after a few minutes, but notes in the job's log why it stopped it.
    if not ticket.log.exists():
        cause = "it was cancelled before it started, or its node cannot write to the sweep's folder"
        return LostJob(f"{job} left the queue without a log: {cause}", True)
    words = _SLURM_NOTICES.findall(ticket.log.read_text(errors="replace"))
    gone = f"{job} left the queue without a result"
    # A note about a requeue concerns an earlier slot of the job.
    if not words or "REQUEUE" in words[-1]:
        return LostJob(f"{gone} or a word from Slurm, as when its node is lost", True)
    blameless = "DUE TO NODE FAILURE" in words[-1] or "DUE TO PREEMPTION" in words[-1]
    return LostJob(f"{gone}: {words[-1].strip('* ')}", blameless)
