"""How far training has come."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

History = Sequence[dict[str, Any]]
"""One record for each finished epoch, as in `history.jsonl`. It has `train` and `dev` figures."""

Sums = Mapping[str, tuple[float, float]]
"""A sum and a count for each figure. The log shows their quotient over the epoch."""


@dataclass(frozen=True)
class Position:
    """How far training has come at the start of a step."""

    epoch: int
    """Counted from 0."""
    fraction: float
    """The share of this epoch's batches that is done."""
    step: int = 0
    """The number of steps that are done, over all epochs."""


@dataclass
class Progress:
    """The counters of training. With the seed, they fix the data's order and all random numbers."""

    batch: int = 0
    """Batches done in the current epoch."""
    steps: int = 0
    sentences: int = 0
    cpu_s: float = 0
    wall_s: float = 0
    figures: dict[str, tuple[float, float]] = field(default_factory=dict)
    """Sums and counts over the current epoch."""
    history: list[dict[str, Any]] = field(default_factory=list)
    stopped_by: str | None = None
    planned_epochs: int | None = None
    """The number of epochs that the run was set to, if that is known."""

    def add(self, figures: Sums) -> None:
        for name, (total, count) in figures.items():
            old_total, old_count = self.figures.get(name, (0.0, 0.0))
            self.figures[name] = (old_total + total, old_count + count)

    @property
    def epochs(self) -> float:
        """The epochs in the history. The last is a fraction if a budget cut it short."""
        done: float = self.history[-1]["epoch"] if self.history else 0
        return done

    @property
    def epochs_since_best(self) -> int:
        """The epochs since the first lowest dev loss. Without one, the latest is the best."""
        losses = [record["dev"]["loss"] for record in self.history if "loss" in record["dev"]]
        return len(losses) - 1 - losses.index(min(losses)) if losses else 0


def means(sums: Sums) -> dict[str, float]:
    return {name: total / count for name, (total, count) in sums.items() if count}
