"""Grouping sentences of like length."""

import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from treebench.data.trees.tree import Sentence
from treebench.data.vocabulary import Vocabulary


@dataclass(frozen=True)
class Batch:
    words: Tensor
    """Word ids [sentence, position], padded on the right, without end marks."""
    lengths: list[int]
    """The lengths stay on the host, so that using them never waits for a GPU."""

    @classmethod
    def of(
        cls, sentences: Sequence[Sentence], vocabulary: Vocabulary, device: torch.device
    ) -> Self:
        lengths = [len(sentence) for sentence in sentences]
        longest = max(lengths)
        rows = [
            vocabulary.ids(sentence.words) + [Vocabulary.END_ID] * (longest - len(sentence))
            for sentence in sentences
        ]
        return cls(torch.tensor(rows, device=device), lengths)


def of_one_length(
    sentences: Sequence[Sentence],
    size: int | Callable[[int], int],
    rng: random.Random | None = None,
) -> list[list[int]]:
    """Indices of sentences, in batches that need no padding. `size` may depend on the length.

    With `rng`, both who shares a batch and the order of batches are random.
    """
    by_length = defaultdict(list)
    for index in _order(sentences, rng):
        by_length[len(sentences[index])].append(index)
    batches = []
    for length, indices in by_length.items():
        batches += _cut(indices, max(1, size(length) if callable(size) else size))
    if rng:
        rng.shuffle(batches)
    return batches


def of_similar_length(
    sentences: Sequence[Sentence], size: int, rng: random.Random | None = None
) -> list[list[int]]:
    """Like `of_one_length`, but all batches save one are full, at the cost of a little padding."""
    batches = _cut(_order(sentences, rng), size)
    if rng:
        rng.shuffle(batches)
    return batches


def _order(sentences: Sequence[Sentence], rng: random.Random | None) -> list[int]:
    indices = list(range(len(sentences)))
    if rng:
        rng.shuffle(indices)
    return sorted(indices, key=lambda index: len(sentences[index]))


def _cut(indices: list[int], size: int) -> list[list[int]]:
    return [indices[start : start + size] for start in range(0, len(indices), size)]
