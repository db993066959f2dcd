"""`trials.jsonl`: a line for each trial, and all that a tuning run knows."""

import math
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

import pydantic

from treebench.store import migrate
from treebench.store.formats import read_sweep_records, write_sweep_records
from treebench.store.run_folder import JOURNAL_FILE, TRIALS_FOLDER
from treebench.sweeps.execution.tickets import Ticket
from treebench.sweeps.search.space import Options

PERPLEXITY = "perplexity"

Status = Literal["open", "finished", "failed"]


@pydantic.dataclasses.dataclass
class Trial:
    number: int
    search: str
    """A digest of the config and the space. Trials of different searches do not compare."""
    options: Options
    status: Status = "open"
    value: float | None = None
    """The objective's value on the dev set."""
    error: str | None = None
    started: float | None = None
    ended: float | None = None
    job: Ticket | None = None
    objective: str = PERPLEXITY
    blameless: bool = False
    """Whether `error` is the failure of a disk or a node, and not of the trial's options."""

    def folder(self, sweep: Path) -> Path:
        return sweep / TRIALS_FOLDER / f"{self.number:03}"

    def result(self) -> dict[str, Any]:
        """The trial's result, with the keys that the journal and `best.yaml` have."""
        perplexity = self.value if self.objective == PERPLEXITY else None
        return {"objective": self.objective, "value": self.value, PERPLEXITY: perplexity}


def read_journal(sweep: Path) -> list[Trial]:
    return read_sweep_records(sweep / JOURNAL_FILE, _trial)


def write_journal(sweep: Path, trials: Iterable[Trial]) -> None:
    write_sweep_records(sweep / JOURNAL_FILE, (asdict(trial) | trial.result() for trial in trials))


def is_valid_result(objective: str, value: float | None) -> bool:
    """Whether this is a result, and not a sign that training has diverged."""
    least = 0 if objective == PERPLEXITY else -math.inf
    return value is not None and least < value < math.inf


def figure(objective: str, value: float | None) -> str:
    return f"{value:.2f}" if objective == PERPLEXITY else f"{value:.5g}"


def describe(objective: str, value: float | None) -> str:
    return f"{objective} {figure(objective, value)}"


def best_trial(trials: Iterable[Trial]) -> Trial | None:
    finished = (trial for trial in trials if trial.status == "finished")
    return min(finished, key=lambda trial: trial.value or 0, default=None)


def seconds_spent(trials: Iterable[Trial]) -> float:
    """The seconds for which at least one trial was running. Time in the queue does not count."""
    total, reached = 0.0, -math.inf
    for start, end in sorted((t.started, t.ended) for t in trials if t.started and t.ended):
        total += max(0, end - max(start, reached))
        reached = max(reached, end)
    return total


def _trial(**fields: Any) -> Trial:
    trial = Trial(**migrate.trial(**fields))
    if trial.status == "finished" and not is_valid_result(trial.objective, trial.value):
        raise ValueError(f"a finished trial needs its {trial.objective}")
    return trial
