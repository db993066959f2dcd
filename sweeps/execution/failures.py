"""Why a job has no result, and whether another attempt could have one."""

import errno
import os
import re

from treebench.sweeps.execution.tickets import State, Ticket

BLAMELESS_STATES = ("BOOT_FAIL", "NODE_FAIL", "PREEMPTED")
"""The cluster's doing, where it does not requeue the job by itself."""

# Up to Slurm 24.11 these lines begin with "slurmstepd: ", and from 25.05 with the time.
_LAST_WORDS = re.compile(
    r"\*\*\* (?:JOB|STEP) \S+ ON \S+ (?:CANCELLED|FAILED|UNABLE).*?\*\*\*"
    r"|Detected \d+ oom.kill event|Exceeded (?:job|step) memory limit"
)
_IN_SILENCE = "left the queue without a result or a word from Slurm, as when its node is lost"
_WITHOUT_A_LOG = "left the queue without a log"
_BLAMELESS = re.compile(
    "|".join(
        [
            *map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.ESTALE)),
            # A job that fails without a report may have had no room to write one.
            f"ended as ({'|'.join(BLAMELESS_STATES)}|FAILED|COMPLETED), without a result",
            "DUE TO (NODE FAILURE|PREEMPTION)",
            "left the queue without a result$",
            _IN_SILENCE,
            _WITHOUT_A_LOG,
        ]
    )
)


def explain_loss(ticket: Ticket, state: State) -> str:
    """Why a job has ended without saying how."""
    if ticket.host:
        return f"process {ticket.id} was killed, by hand or for lack of memory"
    job = f"Slurm job {ticket.id}"
    if state.name:
        return f"{job} ended as {state.name}, without a result"
    # Slurm forgets a job after a few minutes, but notes in its log why it stopped it.
    if not ticket.log.exists():
        return (
            f"{job} {_WITHOUT_A_LOG}: it was cancelled before it started, "
            "or its node cannot write to the sweep's folder"
        )
    words = _LAST_WORDS.findall(ticket.log.read_text(errors="replace"))
    # What was said at a requeue is about an earlier slot.
    if not words or "REQUEUE" in words[-1]:
        return f"{job} {_IN_SILENCE}"
    return f"{job} left the queue without a result: {words[-1].strip('* ')}"


def is_blameless(error: str) -> bool:
    """Whether a disk or a node failed, and not the work.

    It goes by the message, which is all that a stored failure has.
    """
    return bool(_BLAMELESS.search(error))
