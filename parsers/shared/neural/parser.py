"""The part of `Parser` that all neural models have in common."""

import logging
import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Generic, TypeVar

import torch
from torch import nn

from treebench.data.trees.tree import Sentence, Tree
from treebench.data.vocabulary import Vocabulary
from treebench.parsers.base import Parser, Training
from treebench.parsers.shared.neural.batches import Batch, of_one_length
from treebench.parsers.shared.neural.device import (
    check_precision,
    choose_device,
    computing,
    device_name,
    evaluating,
)
from treebench.parsers.shared.neural.faults import naming_faults
from treebench.parsers.shared.neural.model import Trainable
from treebench.parsers.shared.neural.state import set_weights, weights_of
from treebench.parsers.shared.neural.trainer import Trainer
from treebench.parsers.shared.storage import open_model, save_model
from treebench.support.errors import TreebenchError

log = logging.getLogger(__name__)

Network = TypeVar("Network", bound=nn.Module)
Item = TypeVar("Item")


class NeuralParser(Parser, Trainable, Generic[Network]):
    """A subclass builds a network, decodes a batch, and fills in `Trainable`."""

    wants_gpu = True
    has_budget = True
    shortest: ClassVar[int] = 1
    """Shorter sentences are left out of training and validation, and counted. All are parsed."""

    reports_perplexity: ClassVar[bool] = True
    """Whether `validate` gives a `perplexity`, which makes the model tunable."""
    exact_gradient: ClassVar[bool] = True
    """False for an estimated gradient, which `doctor` then does not check by finite differences."""

    vocabulary: Vocabulary
    _network: Network

    @abstractmethod
    def build(self) -> Network:
        """A freshly initialised network for `self.vocabulary`."""

    @abstractmethod
    def decode(self, batch: Sequence[Sentence]) -> list[Tree]:
        """Trees for sentences that all have the same length, of two words or more."""

    def decode_size(self, length: int) -> int:
        """How many sentences of this length `decode` can take at once."""
        return 2048 // length

    @property
    def network(self) -> Network:
        return self._network

    @cached_property
    def device(self) -> torch.device:
        """The device, which is chosen and logged on first use."""
        device = choose_device(self.runtime.device)
        with naming_faults(device):
            name = f" ({device_name(device)})" if device.type == "cuda" else ""
        log.info("computing on %s%s", device, name)
        return device

    def encode(self, sentences: Sequence[Sentence]) -> Batch:
        """The sentences' word ids, on the device."""
        return Batch.of(sentences, self.vocabulary, self.device)

    def initialise(self, train: Sequence[Sentence]) -> None:
        """Set up the vocabulary and the untrained network."""
        seen = (sentence.words for sentence in train)
        self.vocabulary = Vocabulary.of([self.runtime.vocabulary, *seen])
        with computing(self.runtime):
            self._network = self.build().to(self.device)

    def train(self, train: Sequence[Sentence], dev: Sequence[Sentence]) -> Training:
        usable_train, usable_dev = self.usable(train, "training"), self.usable(dev, "dev")
        choose_device(self.runtime.device, to_train=True)
        check_precision(self.device, self.runtime.trainer.precision)
        self.initialise(train)
        notes = {
            "parameters": sum(parameter.numel() for parameter in self.network.parameters()),
            "device": device_name(self.device),
            "too_short": {
                "train": len(train) - len(usable_train),
                "dev": len(dev) - len(usable_dev),
            },
        }
        with computing(self.runtime):
            return Trainer(self).fit(usable_train, usable_dev, notes)

    def usable(self, sentences: Sequence[Sentence], name: str) -> list[Sentence]:
        long_enough = [sentence for sentence in sentences if len(sentence) >= self.shortest]
        if not long_enough:
            raise TreebenchError(
                f"this model needs {name} sentences of length {self.shortest} or more, and has none"
            )
        return long_enough

    def evaluate(
        self,
        sentences: Sequence[Sentence],
        measure: Callable[[Sequence[Sentence]], dict[str, float]],
    ) -> dict[str, float]:
        """Measure sentences under the same conditions as the trainer measures the dev set."""
        with computing(self.runtime), evaluating(self.network):
            return measure(self.usable(sentences, "some"))

    def perplexity(self, sentences: Sequence[Sentence]) -> float | None:
        if not self.reports_perplexity:
            return None
        return self.evaluate(sentences, self.validate).get("perplexity")

    @classmethod
    def is_language_model(cls) -> bool:
        return cls.reports_perplexity

    def map_batches(
        self,
        sentences: Sequence[Sentence],
        work: Callable[[Sequence[Sentence]], Sequence[Item]],
        description: str = "parsing",
    ) -> list[Item]:
        """An item for each sentence, in order. `work` gets batches of one length, from 1 up.

        It is called as `decode` is: in evaluation mode, without gradients, with a fixed seed.
        """
        items: dict[int, Item] = {}
        with computing(self.runtime), evaluating(self.network):
            batches = of_one_length(sentences, self.decode_size)
            for indices in self.runtime.track(batches, description):
                done = work([sentences[index] for index in indices])
                items.update(zip(indices, done, strict=True))
        return [items[index] for index in range(len(sentences))]

    def parse(self, sentences: Sequence[Sentence]) -> list[Tree]:
        def trees(batch: Sequence[Sentence]) -> list[Tree]:
            return self.decode(batch) if len(batch[0]) > 1 else [each.tree([]) for each in batch]

        return self.map_batches(sentences, trees)

    def save(self, folder: Path) -> None:
        with computing(self.runtime):
            weights = weights_of(self.network)
        save_model(folder, {"vocabulary": self.vocabulary.words}, weights)

    def load(self, folder: Path) -> None:
        # `computing` is the inner block, so that a fault of the device is not blamed on the files.
        with open_model(folder) as (facts, weights), computing(self.runtime):
            self.vocabulary = Vocabulary(facts["vocabulary"])
            self._network = self.build().to(self.device)
            set_weights(self.network, weights)


def language_model_figures(negative_log_probability: float, tokens: int) -> dict[str, float]:
    """What a language model's `validate` returns, from a sum in nats over so many tokens."""
    loss = negative_log_probability / tokens
    return {"loss": loss, "perplexity": math.inf if loss > 700 else math.exp(loss)}
