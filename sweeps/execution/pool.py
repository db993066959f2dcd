"""Keeping jobs in flight until each has ended, whatever happens to the others."""

import logging
import time
from abc import ABC, abstractmethod
from dataclasses import replace

from treebench.sweeps.execution.failures import BLAMELESS_STATES, explain_lost_job
from treebench.sweeps.execution.launchers import Active, Launcher, Needs, SubmissionRefused
from treebench.sweeps.execution.tickets import SlurmUnreachable, State, Ticket, look_up
from treebench.sweeps.execution.worker import Report, Work

log = logging.getLogger(__name__)

FILE_DELAY_S = 30
"""How long a report may take to show on a network file system."""
RETRY_S = 60
MOST_REFUSALS = 30
MOST_RESTARTS = 20


class Job(ABC):
    """A piece of work, and the place on disk where its ticket and its outcome are kept."""

    name: str
    needs: Needs
    work: Work
    tries_again: bool
    """Whether a failure from before this process started is forgotten, or stands."""

    @abstractmethod
    def ticket(self) -> Ticket | None:
        """The ticket of its latest submission, by this process or an earlier one."""

    @abstractmethod
    def keep(self, ticket: Ticket) -> None:
        """Store the ticket where `ticket` finds it after a crash."""

    @abstractmethod
    def end(self, report: Report) -> None:
        """Record the outcome. This may add jobs to the pool."""

    def is_finished(self) -> bool:
        return False

    def is_busy(self) -> bool:
        """Whether a process that is not one of our jobs is at the same work."""
        return False


class Pool:
    def __init__(self, launcher: Launcher) -> None:
        self.launcher = launcher
        self._new: list[Job] = []
        # Jobs to submit, each with the ticket of its earlier submission, which has ended.
        self._waiting: dict[Job, Ticket | None] = {}
        self._active: dict[Ticket, Job] = {}
        self._missed_since: dict[Ticket, float] = {}
        self._restarts: dict[Job, int] = {}
        self._accepted: set[Needs] = set()
        self._refusals = 0
        self._next_submission = 0.0

    def add(self, job: Job) -> None:
        self._new.append(job)

    def run(self) -> None:
        """Return when every job has ended."""
        last_change = time.monotonic()
        while self._new or self._waiting or self._active:
            try:
                if self._new:
                    self._admit()
                self._submit()
                if self._collect() or self._new:
                    last_change = time.monotonic()
                    continue
            except SlurmUnreachable as error:
                if self.launcher.host or not (self._accepted or self._active):
                    raise
                log.warning("%s; waiting for it", error)
            # Short jobs are noticed at once, and long ones cost the cluster little.
            longest = self.launcher.longest_pause
            if self._waiting or self._active:
                time.sleep(min(longest, longest / 30 + (time.monotonic() - last_change) / 20))

    def _admit(self) -> None:
        """Follow the new jobs that an earlier driver has submitted, and queue the others."""
        tickets = {job: job.ticket() for job in self._new}
        states = look_up(filter(None, tickets.values()))
        self._new = []
        for job, ticket in tickets.items():
            if ticket and (states[ticket].alive or _outcome_stands(job, ticket)):
                log.info("%s: reattached to job %s", job.name, ticket.id or ticket.name)
                self._active[ticket] = job
            else:
                self._waiting[job] = ticket

    def _submit(self) -> None:
        # Jobs without a GPU are short, and should not wait behind days of tuning.
        for needs in sorted({job.needs for job in self._waiting}):
            while time.monotonic() >= self._next_submission and (batch := self._next_batch(needs)):
                tickets = dict(zip(self.launcher.tickets(len(batch), needs), batch, strict=True))
                for ticket, job in tickets.items():
                    job.keep(ticket)
                works = {ticket: job.work for ticket, job in tickets.items()}
                try:
                    ids = self.launcher.submit(works, needs, self.in_flight())
                except SubmissionRefused as error:
                    self._try_later(batch, error)
                    return
                self._accepted.add(needs)
                self._refusals = 0
                for ticket, job in tickets.items():
                    ticket = replace(ticket, id=ids[ticket.index])
                    job.keep(ticket)
                    self._active[ticket] = job
                    log.info("%s: submitted as job %s", job.name, ticket.id)

    def _next_batch(self, needs: Needs) -> list[Job]:
        room, batch = self.launcher.room(needs, self.in_flight()), list[Job]()
        for job in [job for job in self._waiting if job.needs == needs]:
            if len(batch) == room:
                break
            if job.is_finished():
                del self._waiting[job]
                job.end(Report(ended=time.time()))
            elif job.ticket() != self._waiting[job]:
                # Another sweep has submitted it meanwhile.
                del self._waiting[job]
                self._new.append(job)
            elif not job.is_busy():
                del self._waiting[job]
                batch.append(job)
        return batch

    def _try_later(self, batch: list[Job], error: SubmissionRefused) -> None:
        """Submit again later if Slurm took such a request before, as quotas and outages pass."""
        self._refusals += not self._active
        if batch[0].needs not in self._accepted or self._refusals > MOST_REFUSALS:
            raise error
        log.warning("%s; trying again in %d s", error, RETRY_S)
        # An sbatch that timed out may have gone through, so look before submitting again.
        self._new += batch
        self._next_submission = time.monotonic() + RETRY_S

    def in_flight(self) -> Active:
        return {ticket: job.needs for ticket, job in self._active.items()}

    def _collect(self) -> bool:
        """Record the jobs that have ended, and say whether there were any."""
        before = len(self._active)
        for ticket, state in look_up(self._active).items():
            # A job that reports an error as it is preempted may yet be requeued, and finish.
            if state.alive:
                self._missed_since.pop(ticket, None)
                continue
            report = ticket.report()
            if report.ended is None and self._may_yet_report(ticket, state):
                continue
            job = self._active.pop(ticket)
            restarts = self._restarts.get(job, 0)
            never_ran = ticket.id is None and report.started is None
            unlucky = state.name in BLAMELESS_STATES and not report.succeeded
            if never_ran or (unlucky and restarts < MOST_RESTARTS):
                log.info("%s: submitting it again (%s)", job.name, state.name or "never started")
                self._restarts[job] = restarts + 1
                self._waiting[job] = job.ticket()
                continue
            ticket = replace(ticket, id=ticket.id or report.job)
            if report.ended is None:
                report.error, report.blameless = explain_lost_job(ticket, state)
                report.ended = ticket.log.stat().st_mtime if ticket.log.exists() else time.time()
            job.keep(ticket)
            job.end(report)
        return len(self._active) < before

    def _may_yet_report(self, ticket: Ticket, state: State) -> bool:
        if ticket.host or state.name not in (None, "COMPLETED", "FAILED"):
            return False
        now = time.monotonic()
        return now - self._missed_since.setdefault(ticket, now) < FILE_DELAY_S


def _outcome_stands(job: Job, ticket: Ticket) -> bool:
    """Whether the result or the failure of a job that ended with no driver watching is final."""
    if job.tries_again:
        return False
    # Ctrl-C or a reboot ends local jobs along with their driver, and they can resume.
    return ticket.report().ended is not None or (ticket.host is None and ticket.id is not None)
