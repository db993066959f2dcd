"""`trials.jsonl`: a line for each trial, and all that a tuning run knows."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, get_args

from treebench.sweeps.records import read_records, write_records
from treebench.sweeps.space import Options
from treebench.sweeps.tickets import Ticket

JOURNAL = "trials.jsonl"

Status = Literal["open", "finished", "failed"]


@dataclass
class Trial:
    number: int
    search: str
    """A digest of the config and the space. Trials of different searches do not compare."""
    options: Options
    status: Status = "open"
    perplexity: float | None = None
    error: str | None = None
    started: float | None = None
    ended: float | None = None
    job: Ticket | None = None

    def folder(self, sweep: Path) -> Path:
        return sweep / "trials" / f"{self.number:03}"


def read_journal(sweep: Path) -> list[Trial]:
    return read_records(sweep / JOURNAL, _trial)


def write_journal(sweep: Path, trials: Iterable[Trial]) -> None:
    write_records(sweep / JOURNAL, map(asdict, trials))


def is_perplexity(value: object) -> bool:
    return isinstance(value, int | float) and 0 < value < math.inf


def best_trial(trials: Iterable[Trial]) -> Trial | None:
    finished = (trial for trial in trials if trial.status == "finished")
    return min(finished, key=lambda trial: trial.perplexity or math.inf, default=None)


def seconds_spent(trials: Iterable[Trial]) -> float:
    """For how long at least one trial was under way: waiting for the first one is free."""
    total, reached = 0.0, -math.inf
    for start, end in sorted((t.started, t.ended) for t in trials if t.started and t.ended):
        total += max(0, end - max(start, reached))
        reached = max(reached, end)
    return total


def _trial(job: dict[str, Any] | None, **fields: Any) -> Trial:
    trial = Trial(**fields, job=Ticket(**job) if job else None)
    if type(trial.number) is not int or not isinstance(trial.options, dict):
        raise ValueError("a trial needs a number and options")
    if trial.status not in get_args(Status):
        raise ValueError(f"unknown status {trial.status!r}")
    if trial.status == "finished" and not is_perplexity(trial.perplexity):
        raise ValueError("a finished trial needs a perplexity")
    return trial
