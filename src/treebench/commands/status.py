"""`treebench status`: what is finished, running, waiting or failed, and why."""

import argparse
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from treebench.eval.results.systems import read_records
from treebench.jobs.driver import DRIVER_LOCK
from treebench.store.formats import FORMAT
from treebench.store.record import METRICS_FILE, read_record
from treebench.support.errors import TreebenchError
from treebench.support.files import read_json
from treebench.support.locks import is_held
from treebench.sweeps.errors import SweepError, one_line, shown
from treebench.sweeps.execution.failures import explain_loss
from treebench.sweeps.execution.tickets import State, Ticket, look_up
from treebench.sweeps.execution.worker import Report
from treebench.sweeps.grid import JOB_FILE, MEMBERS_FILE, Submission, members
from treebench.sweeps.search.journal import (
    JOURNAL,
    best_trial,
    describe,
    read_journal,
    seconds_spent,
)

STATES = ("finished", "running", "waiting", "stopped", "failed")


@dataclass(frozen=True)
class Entry:
    """A run or a trial, as its files describe it. A job that is still alive overrules them."""

    folder: Path
    ticket: Ticket | None = None
    result: str | None = None
    error: str | None = None
    driven: bool = False
    """Whether a live process means to start it."""
    objective: str | None = None


def main(arguments: list[str]) -> int:
    options = argparse.ArgumentParser(
        "treebench status",
        description="Show the state of each run and tuning trial in a folder.",
        epilog="example: treebench status runs",
    )
    options.add_argument("folder", type=Path, metavar="DIR", help="of runs, a sweep or one run")
    root = options.parse_args(arguments).folder
    if not root.is_dir():
        raise TreebenchError(f"{root}: there is no such folder")
    entries, notes = _find(root.resolve())
    if not entries:
        raise TreebenchError(f"{root} holds no run, sweep or tuning run")
    jobs = look_up(entry.ticket for entry in entries if entry.ticket)
    rows = [(*_judge(entry, jobs), entry.folder) for entry in entries]
    for state, why, folder in sorted(rows, key=lambda row: (STATES.index(row[0]), row[2])):
        print(f"{state:9}{shown(folder)}{f': {why}' if why else ''}")
    counts = Counter(state for state, _, _ in rows)
    print(*notes, ", ".join(f"{counts[s]} {s}" for s in STATES if counts[s]), sep="\n")
    return 0


def _find(root: Path) -> tuple[list[Entry], list[str]]:
    trials: list[Entry] = []
    notes = []
    driven: dict[Path, bool] = {}
    for folder, files in _walk(root):
        try:
            has_driver = is_held(folder / DRIVER_LOCK)
            if JOURNAL in files:
                trials += _trials(folder, has_driver)
                notes.append(_tuning_note(folder, has_driver))
            # A run that has been deleted is of no interest, unless this sweep was asked about.
            if MEMBERS_FILE in files and (has_driver or folder == root):
                for run in members(folder):
                    driven[run] = driven.get(run) or has_driver
        except SweepError as error:
            trials.append(Entry(folder, error=str(error)))
        if files & {JOB_FILE, METRICS_FILE} or files >= {"config.yaml", "data.json"}:
            driven.setdefault(folder, False)
    return [*(_run(folder, flag) for folder, flag in driven.items()), *trials], notes


def _walk(root: Path) -> Iterator[tuple[Path, set[str]]]:
    for name, folders, files in os.walk(root):
        skipped = "trials" if JOURNAL in files else None
        folders[:] = sorted(each for each in folders if each != skipped and each[0] != ".")
        yield Path(name), set(files)


def _run(folder: Path, driven: bool) -> Entry:
    damage = None
    try:
        submission = Submission.read(folder)
    except SweepError as error:
        submission = Submission(error=str(error))
    try:
        if (folder / METRICS_FILE).exists():
            read_record(folder)
            return Entry(folder, submission.ticket, result="")
        if (folder / "trial.json").exists():
            read_json(folder / "trial.json", FORMAT)
            return Entry(folder, result="")
    except TreebenchError as error:
        damage = str(error)
    failure = folder / "failure.txt"
    own = one_line(failure.read_text("utf-8", "replace")) if failure.exists() else None
    return Entry(folder, submission.ticket, error=own or submission.error or damage, driven=driven)


def _trials(sweep: Path, driven: bool) -> Iterator[Entry]:
    for trial in read_journal(sweep):
        result = describe(trial.objective, trial.value) if trial.status == "finished" else None
        ticket = trial.job if trial.status == "open" else None
        yield Entry(trial.folder(sweep), ticket, result, trial.error, driven, trial.objective)


def _tuning_note(sweep: Path, driven: bool) -> str:
    trials = read_journal(sweep)
    note = f"tuning   {shown(sweep)}: {len(trials)} trials, {seconds_spent(trials) / 3600:.1f} h"
    if best := best_trial(trials):
        note += f", best {describe(best.objective, best.value)} in trial {best.number}"
    if not driven and any(trial.status == "open" for trial in trials):
        note += "; its driver has stopped, and the same command goes on"
    return note


def _judge(entry: Entry, jobs: dict[Ticket, State]) -> tuple[str, str]:
    """One of STATES, and the reason."""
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
        return "waiting", f"{name} is {job.name}" + f" ({job.reason})" * bool(job.reason)
    if is_held(entry.folder / ".lock"):
        return "running", "in a process of its own" + _progress(entry.folder)
    if entry.error:
        return "failed", entry.error
    if ticket:
        if report.error:
            return "failed", report.error
        if report.succeeded and entry.objective:
            return "finished", describe(entry.objective, report.value)
        if report.ended is None and ticket.id and not ticket.host:
            return "failed", explain_loss(ticket, job)
    if entry.driven:
        return "waiting", "for the driver to submit it"
    how = "interrupted" if (entry.folder / "config.yaml").exists() else "never started"
    return "stopped", f"{how}{_progress(entry.folder)}; the same command goes on"


def _progress(folder: Path) -> str:
    try:
        return f", after epoch {read_records(folder / 'history.jsonl')[-1]['epoch']:g}"
    except (TreebenchError, LookupError, TypeError, ValueError):
        return ""
