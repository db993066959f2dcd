"""DIORA as a parser: its options, losses and decoding."""

import dataclasses
import math
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal

import torch
from torch import Tensor

from treebench.data.trees.tree import Sentence, Span, Tree
from treebench.data.vocabulary import NUMBER, UNKNOWN
from treebench.parsers.base import Training
from treebench.parsers.diora.chart import Chart
from treebench.parsers.diora.network import Autoencoder, CellName
from treebench.parsers.shared.charts.spans import spans_of
from treebench.parsers.shared.charts.tables import table_by_span
from treebench.parsers.shared.neural.batches import of_one_length
from treebench.parsers.shared.neural.device import computing, how_many_fit
from treebench.parsers.shared.neural.model import Loss, Optimiser, Position
from treebench.parsers.shared.neural.parser import NeuralParser
from treebench.parsers.shared.vectors import WordVectors
from treebench.support.options import Count, Positive, added, check_options


@dataclass(eq=False)
class DIORA(NeuralParser[Autoencoder]):
    embeddings: str
    cell: CellName
    hidden: Count
    normalise: bool
    loss: Literal["softmax", "margin"]
    negatives: Count
    margin: Positive
    lr: Positive
    batch_size: Count
    clip: Positive
    final_mark_to_root: bool
    start: Literal["scaled", "authors"] = added("authors")

    model_title = "DIORA"
    revision = 2  # The weights start scaled.
    reports_perplexity = False
    decoding_options = frozenset({"final_mark_to_root"})
    runs_per_gpu = 3  # A step on 32 sentences of 40 words takes 3 GB.
    epochs: ClassVar[int] = 5
    shortest: ClassVar[int] = 3
    small_options: ClassVar[dict[str, Any]] = {
        "embeddings": "random",
        "hidden": 16,
        "negatives": 20,
    }

    def __post_init__(self) -> None:
        check_options(self, "model.")

    @cached_property
    def vectors(self) -> WordVectors:
        return WordVectors(self.embeddings, self.device)

    def revision_on(self, train: Sequence[Sentence], test: Sequence[Sentence]) -> int:
        return 1 if self.revision == 2 and self.start == "authors" else self.revision

    def train(self, train: Sequence[Sentence], dev: Sequence[Sentence]) -> Training:
        # With [unk] and [num], one pass over the vectors also covers a prepared test set.
        self._look_up([*train, *dev], UNKNOWN, NUMBER)
        coverage = self.vectors.report_coverage([word for each in train for word in each.words])
        if folder := self.runtime.folder:
            if any(folder.glob("checkpoint.*")):
                self.vectors.check(folder)
            self.vectors.save(folder)
        training = super().train(train, dev)
        vectors = {**self.vectors.identity(), "coverage": coverage}
        return dataclasses.replace(training, notes={**training.notes, "vectors": vectors})

    def initialise(self, train: Sequence[Sentence]) -> None:
        self._look_up(train)
        super().initialise(train)
        ids = (index for sentence in train for index in self.vocabulary.ids(sentence.words))
        counts = Counter(ids)
        weights = torch.tensor([counts[index] for index in range(len(self.vocabulary))])
        # The vocabulary's marks are no candidates, unless the text holds them.
        self._noise = (weights**0.75 + 0.01 / len(counts)) * (weights > 0)
        self.network.noise.copy_(self._noise)
        if self.start == "scaled":
            self.network.scale_weights()

    def build(self) -> Autoencoder:
        return Autoencoder(
            self.cell,
            self.hidden,
            self.vectors.dimension,
            len(self.vocabulary),
            normalise=self.normalise,
        )

    def optimisers(self) -> list[Optimiser]:
        adam = torch.optim.Adam(self.network.parameters(), self.lr, fused=True)
        return [Optimiser(adam, self.clip)]

    def batches(self, train: Sequence[Sentence], epoch: int, rng: random.Random) -> list[list[int]]:
        return of_one_length(train, self.batch_size, rng)

    def losses(self, batch: Sequence[Sentence], position: Position) -> Iterator[Loss]:
        length = len(batch[0])
        for losses in self._token_losses(batch):
            total = losses.sum()
            yield Loss(total / (len(batch) * length), {"loss": (total, len(losses))})

    def validate(self, dev: Sequence[Sentence]) -> dict[str, float]:
        self._look_up(dev)
        totals = [
            losses.sum()
            for indices in self.runtime.track(of_one_length(dev, self.batch_size), "validating")
            for losses in self._token_losses([dev[index] for index in indices])
        ]
        return {"loss": torch.stack(totals).sum().item() / sum(map(len, dev))}

    def draw_negatives(self) -> list[str]:
        """Draw distinct negative samples by frequency. A small vocabulary is taken whole."""
        noise = self._noise  # This is the host's copy, so that no step waits for a GPU.
        drawn = torch.multinomial(noise, min(self.negatives, int(noise.count_nonzero())))
        return [self.vocabulary.words[index] for index in drawn.tolist()]

    def parse(self, sentences: Sequence[Sentence]) -> list[Tree]:
        self._look_up(sentences)
        return super().parse(sentences)

    def span_marginals(self, sentences: Sequence[Sentence]) -> list[dict[Span, float]]:
        def batch_marginals(batch: Sequence[Sentence]) -> list[dict[Span, float]]:
            if len(batch[0]) < 2:
                return [{} for _ in batch]
            tables = self.network.span_marginals(self._embed(batch))
            return list(map(table_by_span, tables.tolist()))

        self._look_up(sentences)
        return self.map_batches(sentences, batch_marginals)

    def decode_size(self, length: int) -> int:
        return self._sentences_at_once(8 * length**2)

    def decode(self, batch: Sequence[Sentence]) -> list[Tree]:
        # The authors' CKY takes each span's best score from all its splits' scores. That leaves
        # it nothing to weigh but the best split of each span, from the root down.
        splits = self.network.best_splits(self._embed(batch))
        trees = spans_of(splits, [len(sentence) for sentence in batch])
        return [
            sentence.tree(self._with_final_mark_at_root(spans, sentence))
            for sentence, spans in zip(batch, trees, strict=True)
        ]

    def save(self, folder: Path) -> None:
        super().save(folder)
        self.vectors.save(folder)

    def load(self, folder: Path) -> None:
        self.vectors = WordVectors.load(folder, self.embeddings, self.device)
        super().load(folder)
        self._noise = self.network.noise.cpu()

    def _with_final_mark_at_root(self, spans: list[Span], sentence: Sentence) -> list[Span]:
        if not (self.final_mark_to_root and sentence.punctuation[-1]):
            return spans
        clipped = {(start, min(end, len(sentence) - 1)) for start, end in spans}
        return [(start, end) for start, end in clipped if end - start > 1]

    def _token_losses(self, batch: Sequence[Sentence]) -> Iterator[Tensor]:
        """[token] for one piece of the batch after another, all against the same negatives."""
        negatives = self.vectors.of(self.draw_negatives())
        pieces = math.ceil(
            len(batch) / self._sentences_at_once(Chart.training_states(len(batch[0])))
        )
        for vectors in self._embed(batch).tensor_split(pieces):
            scores = self.network(vectors, negatives)
            if self.loss == "softmax":
                yield -scores.log_softmax(-1)[:, 0]
            else:
                yield (self.margin - scores[:, :1] + scores[:, 1:]).relu().sum(-1) / scores.shape[1]

    def _sentences_at_once(self, states: int) -> int:
        """How many sentences to take at once, if each needs the room of so many states."""
        return how_many_fit(self.device, 4 * states * len(self.network.root))

    def _embed(self, batch: Sequence[Sentence]) -> Tensor:
        """[sentence, position, dimension]"""
        words = [word for sentence in batch for word in sentence.words]
        return self.vectors.of(words).view(len(batch), len(batch[0]), -1)

    def _look_up(self, sentences: Sequence[Sentence], *others: str) -> None:
        with computing(self.runtime):
            self.vectors.look_up({word for each in sentences for word in each.words}.union(others))
