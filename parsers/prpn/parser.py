"""PRPN on the shared trainer."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import torch

from treebench.data.trees.tree import Sentence
from treebench.parsers.prpn.network import Network
from treebench.parsers.prpn.options import Options
from treebench.parsers.shared.neural.distance_parser import DistanceParser
from treebench.parsers.shared.neural.model import History, Loss, Optimiser, Position


@dataclass(eq=False)
class PRPN(Options, DistanceParser[Network]):
    """A language model whose trees are read off one syntactic distance for each word."""

    model_title: ClassVar = "PRPN"
    runs_per_gpu: ClassVar = 5  # A step on 64 sentences of 40 words takes under 1 GB.
    epochs: ClassVar[int] = 100
    small_options: ClassVar = {"embedding": 12, "hidden": 16, "memory": 4, "batch_size": 16}

    def build(self) -> Network:
        return Network(self, len(self.vocabulary))

    def optimisers(self) -> list[Optimiser]:
        adam = torch.optim.Adam(
            self.network.parameters(),
            lr=self.lr,
            betas=(0.0, 0.999),
            eps=1e-9,
            weight_decay=self.weight_decay,
            fused=True,
        )
        return [Optimiser(adam, self.clip)]

    def rate_scale(self, history: History) -> float:
        """The learning rate is halved after each epoch that fails to improve the training loss."""
        scale, best = 1.0, math.inf
        for record in history:
            if record["train"]["loss"] < best * (1 - 1e-4):
                best = record["train"]["loss"]
            else:
                scale /= 2
        return scale

    def losses(self, batch: Sequence[Sentence], position: Position) -> Iterator[Loss]:
        log_probabilities = self.network(self.encode(batch))
        total, tokens = -log_probabilities.sum(), len(log_probabilities)
        yield Loss(total / tokens, {"loss": (total, tokens)})
