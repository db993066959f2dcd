"""What a neural model must say about itself for the shared trainer to train it."""

import random
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Protocol

import torch
from torch import Tensor, nn

from treebench.data.trees.tree import Sentence
from treebench.parsers.base import Runtime
from treebench.parsers.shared.training.progress import History, Position

__all__ = ["History", "Loss", "Optimiser", "Position", "Trainable"]


@dataclass(frozen=True)
class Loss:
    """A batch's loss, or a piece of it if the whole would not fit in memory."""

    objective: Tensor
    """The scalar to differentiate. The pieces of a batch add up."""
    figures: dict[str, tuple[Tensor, float]] = field(default_factory=dict)
    """Sums and counts for the log: each figure is reported as their quotient over the epoch."""


@dataclass(frozen=True)
class Optimiser:
    """An optimiser, and the norm to which the gradient of all its parameters is clipped."""

    optimiser: torch.optim.Optimizer
    max_norm: float


class Trainable(Protocol):
    """A trainable model. Its schedules are functions of the history, so resuming needs no state."""

    epochs: ClassVar[int]
    """The published number of epochs, which `trainer.max_epochs` replaces."""
    extensible: ClassVar[bool] = True
    """Whether a longer run may go on from a shorter one's checkpoint.

    Set it to False if anything but `rate_scale` reads `trainer.max_epochs`.
    """
    runtime: Runtime

    @property
    def network(self) -> nn.Module: ...

    @abstractmethod
    def optimisers(self) -> list[Optimiser]: ...

    @abstractmethod
    def batches(self, train: Sequence[Sentence], epoch: int, rng: random.Random) -> list[list[int]]:
        """One epoch's batches, as indices into `train`. They must depend only on the arguments."""

    @abstractmethod
    def losses(self, batch: Sequence[Sentence], position: Position) -> Iterator[Loss]:
        """The batch's loss, in pieces. It runs in training mode, under autocast, and seeded."""

    @abstractmethod
    def validate(self, dev: Sequence[Sentence]) -> dict[str, float]:
        """The dev figures, whose lowest `loss` is kept. It runs seeded, in eval mode and fp32."""

    def rate_scale(self, history: History) -> float:
        """The factor on every learning rate in the next epoch."""
        return 1.0

    def averaging_start(self, history: History) -> int | None:
        """For averaged SGD: the epoch, from 0, since whose start the parameters are averaged.

        Their mean over the steps is what is validated and kept, while training goes on from the
        latest. To start a mean, or to start it again, give `len(history)`.
        """
        return None

    def is_done(self, history: History) -> bool:
        """Whether the model's own rule ends training before its last epoch."""
        return False
