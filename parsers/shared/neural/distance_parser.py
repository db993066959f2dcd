"""Left-to-right language models whose trees are read off one syntactic distance for each word."""

import random
from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple, Self, TypeVar

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from treebench.data.trees.tree import Sentence, Tree
from treebench.data.vocabulary import Vocabulary
from treebench.parsers.shared.charts.distances import Decoder, distances_to_spans
from treebench.parsers.shared.neural.batches import Batch, of_similar_length
from treebench.parsers.shared.neural.parser import NeuralParser, language_model_figures

_DEV_SENTENCES_AT_ONCE = 64


def input_words(batch: Batch) -> Tensor:
    """[time, sentence]: the start mark, and then the words."""
    return pad(batch.words, (1, 0), value=Vocabulary.START_ID).T


class Targets(NamedTuple):
    """The tokens to be predicted: every word and end mark, ordered by time and then sentence."""

    places: Tensor
    """[token]: its index among the flattened [time, sentence], which also holds padding."""
    words: Tensor
    """[token]"""

    @classmethod
    def of(cls, batch: Batch) -> Self:
        following = pad(batch.words, (0, 1), value=Vocabulary.END_ID).T
        # The places are found on the host, since finding them on a GPU would synchronise.
        is_real = torch.arange(len(following))[:, None] <= torch.tensor(batch.lengths)
        places = is_real.flatten().nonzero()[:, 0].to(following.device)
        return cls(places, following.flatten()[places])

    def pick(self, values: Tensor) -> Tensor:
        """[token, …] from [time, sentence, …]."""
        return values.flatten(0, 1).index_select(0, self.places)


class DistanceNetwork(nn.Module):
    @abstractmethod
    def forward(self, batch: Batch) -> Tensor:
        """[token]: the log probability of each of the batch's `Targets`."""

    @abstractmethod
    def distances(self, batch: Batch) -> Tensor:
        """The syntactic distances [sentence, word], in evaluation mode."""


Network = TypeVar("Network", bound=DistanceNetwork)


class DistanceParser(NeuralParser[Network]):
    """A subclass builds the network, and gives its losses and optimisers."""

    decoder: Decoder
    batch_size: int

    decoding_options = frozenset({"decoder"})

    def batches(self, train: Sequence[Sentence], epoch: int, rng: random.Random) -> list[list[int]]:
        return of_similar_length(train, self.batch_size, rng)

    def validate(self, dev: Sequence[Sentence]) -> dict[str, float]:
        log_probabilities = torch.cat(
            [
                self.network(self.encode([dev[index] for index in indices]))
                for indices in of_similar_length(dev, _DEV_SENTENCES_AT_ONCE)
            ]
        )
        return language_model_figures(-log_probabilities.sum().item(), len(log_probabilities))

    def sentence_log_probabilities(self, sentences: Sequence[Sentence]) -> list[float]:
        return [-sum(row) for row in self.map_batches(sentences, self._surprisals, "scoring")]

    def word_surprisals(self, sentences: Sequence[Sentence]) -> list[list[float]]:
        return [row[:-1] for row in self.map_batches(sentences, self._surprisals, "scoring")]

    def syntactic_distances(self, sentences: Sequence[Sentence]) -> list[list[float]]:
        return self.map_batches(sentences, self._distances)

    def decode(self, batch: Sequence[Sentence]) -> list[Tree]:
        return [
            sentence.tree(distances_to_spans(distances, self.decoder))
            for sentence, distances in zip(batch, self._distances(batch), strict=True)
        ]

    def _distances(self, batch: Sequence[Sentence]) -> list[list[float]]:
        return self.network.distances(self.encode(batch)).tolist()

    def _surprisals(self, batch: Sequence[Sentence]) -> list[list[float]]:
        """The surprisal of each word and then of the end mark, for sentences of one length."""
        log_probabilities: Tensor = self.network(self.encode(batch))
        return (-log_probabilities).view(-1, len(batch)).T.tolist()
