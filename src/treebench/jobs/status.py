"""The state of each run and tuning trial in a folder, from its files and from its job."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from treebench.store.formats import FORMAT, read_json_lines
from treebench.store.record import read_record
from treebench.store.run_folder import (
    CONFIG_FILE,
    DATA_FILE,
    DRIVER_LOCK_FILE,
    HISTORY_FILE,
    JOB_FILE,
    JOURNAL_FILE,
    MEMBERS_FILE,
    METRICS_FILE,
    TRIAL_FILE,
    is_busy,
    read_failure,
    walk,
)
from treebench.support.errors import TreebenchError
from treebench.support.files import read_json, shown
from treebench.support.locks import is_held
from treebench.sweeps.execution.failures import explain_lost_job
from treebench.sweeps.execution.tickets import State, Ticket, look_up
from treebench.sweeps.execution.worker import Report
from treebench.sweeps.grid import Submission, members
from treebench.sweeps.search.journal import best_trial, describe, read_journal, seconds_spent

RunState = Literal["finished", "running", "waiting", "stopped", "failed"]


class Status(NamedTuple):
    state: RunState
    reason: str
    folder: Path


@dataclass(frozen=True)
class _Entry:
    """A run or a trial, as its files describe it. A job that is still alive overrules them."""

    folder: Path
    ticket: Ticket | None = None
    result: str | None = None
    error: str | None = None
    driven: bool = False
    """Whether a live process means to start it."""
    objective: str | None = None


def statuses(root: Path) -> tuple[list[Status], list[str]]:
    """The status of each run and trial under `root`, and a line about each tuning run."""
    entries, notes = _find(root)
    jobs = look_up(entry.ticket for entry in entries if entry.ticket)
    return [Status(*_judge(entry, jobs), entry.folder) for entry in entries], notes


def _find(root: Path) -> tuple[list[_Entry], list[str]]:
    trials: list[_Entry] = []
    notes = []
    driven: dict[Path, bool] = {}

    def unreadable(error: OSError) -> None:
        trials.append(_Entry(Path(error.filename), error=error.strerror))

    for folder, files in walk(root, unreadable):
        try:
            has_driver = is_held(folder / DRIVER_LOCK_FILE)
            if JOURNAL_FILE in files:
                trials += _trials(folder, has_driver)
                notes.append(_tuning_note(folder, has_driver))
            # A run that has been deleted is of no interest, unless this sweep was asked about.
            if MEMBERS_FILE in files and (has_driver or folder == root):
                for run in members(folder):
                    driven[run] = driven.get(run) or has_driver
        except TreebenchError as error:
            trials.append(_Entry(folder, error=str(error)))
        if files & {JOB_FILE, METRICS_FILE} or files >= {CONFIG_FILE, DATA_FILE}:
            driven.setdefault(folder.resolve(), False)
    return [*(_run(folder, flag) for folder, flag in driven.items()), *trials], notes


def _run(folder: Path, driven: bool) -> _Entry:
    damage = None
    try:
        submission = Submission.read(folder)
    except TreebenchError as error:
        submission = Submission(error=str(error))
    try:
        if (folder / METRICS_FILE).exists():
            read_record(folder)
            return _Entry(folder, submission.ticket, result="")
        if (folder / TRIAL_FILE).exists():
            read_json(folder / TRIAL_FILE, FORMAT)
            return _Entry(folder, result="")
    except TreebenchError as error:
        damage = str(error)
    own = read_failure(folder)
    return _Entry(folder, submission.ticket, error=own or submission.error or damage, driven=driven)


def _trials(sweep: Path, driven: bool) -> Iterator[_Entry]:
    for trial in read_journal(sweep):
        result = describe(trial.objective, trial.value) if trial.status == "finished" else None
        ticket = trial.job if trial.status == "open" else None
        yield _Entry(trial.folder(sweep), ticket, result, trial.error, driven, trial.objective)


def _tuning_note(sweep: Path, driven: bool) -> str:
    trials = read_journal(sweep)
    note = f"tuning   {shown(sweep)}: {len(trials)} trials, {seconds_spent(trials) / 3600:.1f} h"
    if best := best_trial(trials):
        note += f", best {describe(best.objective, best.value)} in trial {best.number}"
    if not driven and any(trial.status == "open" for trial in trials):
        note += "; its driver has stopped, and the same command goes on"
    return note


def _judge(entry: _Entry, jobs: dict[Ticket, State]) -> tuple[RunState, str]:
    """The entry's state, and the reason."""
    ticket = entry.ticket
    job, report = (jobs[ticket], ticket.report()) if ticket else (State(), Report())
    # A run may have ended while those that share its job go on.
    has_ended = report.ended is not None and not report.interrupted
    # With force=true, the result on disk is an old one until the job has replaced it.
    if entry.result is not None and (has_ended or not job.alive):
        return "finished", entry.result
    if ticket and job.alive and not (has_ended and job.name == "RUNNING"):
        name = f"{'process' if ticket.host else 'Slurm job'} {ticket.id or ticket.name}"
        if job.name == "RUNNING":
            return "running", name + _progress(entry.folder)
        return "waiting", f"{name} is {job.name}" + (f" ({job.reason})" if job.reason else "")
    if is_busy(entry.folder):
        return "running", "in a process of its own" + _progress(entry.folder)
    if entry.error:
        return "failed", entry.error
    if ticket:
        if report.error:
            return "failed", report.error
        if report.succeeded and entry.objective:
            return "finished", describe(entry.objective, report.value)
        if report.ended is None and ticket.id and not ticket.host:
            return "failed", explain_lost_job(ticket, job).cause
    if entry.driven:
        return "waiting", "for the driver to submit it"
    how = "interrupted" if (entry.folder / CONFIG_FILE).exists() else "never started"
    return "stopped", f"{how}{_progress(entry.folder)}; the same command goes on"


def _progress(folder: Path) -> str:
    try:
        return f", after epoch {read_json_lines(folder / HISTORY_FILE, dict)[-1]['epoch']:g}"
    except (TreebenchError, LookupError, TypeError, ValueError):
        return ""
