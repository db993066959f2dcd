"""ON-LSTM on the shared trainer: its loss, and its two ways of training."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import ClassVar

import torch

from treebench.data.trees.tree import Sentence
from treebench.parsers.onlstm.network import Network
from treebench.parsers.onlstm.options import Options
from treebench.parsers.shared.neural.distance_parser import DistanceParser, Targets
from treebench.parsers.shared.neural.model import History, Loss, Optimiser, Position

RECENT_EPOCHS = 5
"""SGD starts to average once an epoch is worse than one before the latest so many."""
SECOND_AVERAGE_EPOCH = 500
STALLED_EPOCHS = 3
"""Adam's rate halves after so many epochs without a better dev loss."""


@dataclass(eq=False)
class ONLSTM(Options, DistanceParser[Network]):
    """A language model whose trees are read off how much of its memory each word erases."""

    model_title: ClassVar = "ON-LSTM"
    decoding_options: ClassVar = frozenset({"decoder", "distance_layer"})
    runs_per_gpu: ClassVar = 5  # A step on 64 sentences of 40 words takes under 2 GB.
    epochs: ClassVar[int] = 1000
    small_options: ClassVar = {"embedding": 12, "hidden": 16, "chunk": 4, "batch_size": 16, "lr": 3}

    def build(self) -> Network:
        return Network(self, len(self.vocabulary))

    def optimisers(self) -> list[Optimiser]:
        parameters, decay = self.network.parameters(), self.weight_decay
        optimiser = (
            torch.optim.SGD(parameters, self.lr, weight_decay=decay, fused=True)
            if self.optimiser == "sgd"
            else torch.optim.Adam(parameters, self.lr, (0.0, 0.999), 1e-9, decay, fused=True)
        )
        return [Optimiser(optimiser, self.clip)]

    def losses(self, batch: Sequence[Sentence], position: Position) -> Iterator[Loss]:
        encoded = self.encode(batch)
        states, targets = self.network.states(encoded), Targets.of(encoded)
        total, tokens = -self.network.predict(states, targets).sum(), len(targets.words)
        # The first targets are those of time 0, which have no state before them.
        changes = targets.pick(states - states.roll(1, 0))[len(batch) :]
        penalty = (
            self.activation_penalty * targets.pick(states).square().mean()
            + self.change_penalty * changes.square().mean()
        )
        yield Loss(total / tokens + penalty, {"loss": (total, tokens)})

    def averaging_start(self, history: History) -> int | None:
        if self.optimiser != "sgd":
            return None
        losses = [record["dev"]["loss"] for record in history]
        best_so_far = list(accumulate(losses, min))
        for epoch in range(RECENT_EPOCHS + 1, len(losses)):
            if losses[epoch] > best_so_far[epoch - RECENT_EPOCHS - 1]:
                is_second = epoch < SECOND_AVERAGE_EPOCH <= len(losses)
                return SECOND_AVERAGE_EPOCH if is_second else epoch + 1
        return None

    def rate_scale(self, history: History) -> float:
        scale, best, stalled = 1.0, math.inf, 0
        for record in history if self.optimiser == "adam" else ():
            loss = record["dev"]["loss"]
            best, stalled = (loss, 0) if loss < best else (best, stalled + 1)
            if stalled == STALLED_EPOCHS:
                scale, stalled = scale / 2, 0
        return scale
