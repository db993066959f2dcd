"""Chart algorithms over binary trees whose score is the sum of the scores of their spans.

A *table* has the axes [sentence, start, end], the last two of size longest sentence + 1. Only
cells with start < end ≤ the sentence's length matter; the others may hold any finite number.
A table of *splits* holds, for each span of two words or more, where its right child starts.

Each algorithm takes all spans of one width in one step, and reads nothing back from the device.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from treebench.data.trees.tree import Span


def table_of(by_width: Sequence[Tensor]) -> Tensor:
    """A table from one tensor [..., start] for each width, from 1 up. Other cells are 0."""
    *leading, length = by_width[0].shape
    starts, ends = all_spans(length, by_width[0].device)
    table = by_width[0].new_zeros(*leading, length + 1, length + 1)
    table[..., starts, ends] = torch.cat(list(by_width), -1)
    return table


def all_spans(length: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """The starts and the ends of all spans, ordered by width and then by start."""
    starts, last = torch.triu_indices(length, length, device=device)
    return last - starts, last + 1


def best_splits(scores: Tensor) -> Tensor:
    """CKY: the table of splits of the best trees. Ties go to the leftmost split."""
    scores = scores.detach()
    best = scores.diagonal(1, 1, 2)
    children = _Children(best)
    splits = torch.zeros_like(scores, dtype=torch.long)
    positions = torch.arange(scores.shape[1], device=scores.device)
    for width in range(2, scores.shape[1]):
        best, choice = children.sums(best).max(-1)
        best = best + scores.diagonal(width, 1, 2)
        splits.diagonal(width, 1, 2).copy_(positions[:-width] + 1 + choice)
    return splits


def spans_of(splits: Tensor, lengths: Sequence[int]) -> list[list[Span]]:
    """Follow a table of splits down from each root: its spans of two words or more, in preorder."""
    trees = []
    for table, length in zip(splits.cpu().numpy(), lengths, strict=True):
        spans, waiting = [], [(0, length)]
        while waiting:
            start, end = waiting.pop()
            if end - start > 1:
                spans.append((start, end))
                split = table.item(start, end)
                if not start < split < end:
                    raise ValueError(f"the span {start, end} cannot be split at {split}")
                waiting += [(split, end), (start, split)]
        trees.append(spans)
    return trees


def best_trees(scores: Tensor, lengths: Sequence[int]) -> list[list[Span]]:
    """The spans of each sentence's best tree, as `Sentence.tree` takes them.

    >>> scores = torch.zeros(1, 4, 4)
    >>> scores[0, 0, 2] = 1
    >>> best_trees(scores, [3])
    [[(0, 3), (0, 2)]]
    """
    return spans_of(best_splits(scores), lengths)


def marginals(scores: Tensor, lengths: Sequence[int]) -> Tensor:
    """The table of each span's probability of being in the tree. It is differentiable.

    >>> marginals(torch.zeros(1, 4, 4), [3])[0, 0]
    tensor([0.0000, 1.0000, 0.5000, 1.0000])
    """
    keeps_graph = scores.requires_grad and torch.is_grad_enabled()
    with torch.enable_grad():
        scores = scores if keeps_graph else scores.detach().requires_grad_()
        total = Inside.of(scores, lengths).log_partition.sum()
        return torch.autograd.grad(total, scores, create_graph=keeps_graph)[0]


@dataclass(frozen=True)
class Inside:
    """The distribution that gives each tree a probability in proportion to exp(its score)."""

    scores: Tensor
    lengths: Sequence[int]
    log_partition: Tensor
    """[sentence]"""
    split_log_probabilities: list[Tensor]
    """[sentence, start, split] for each width from 2 up."""

    @classmethod
    def of(cls, scores: Tensor, lengths: Sequence[int]) -> Self:
        inside = [scores.diagonal(1, 1, 2)]
        children = _Children(inside[0])
        split_log_probabilities = []
        for width in range(2, scores.shape[1]):
            sums = children.sums(inside[-1])
            inside.append(scores.diagonal(width, 1, 2) + sums.logsumexp(-1))
            split_log_probabilities.append(sums.log_softmax(-1))
        return cls(scores, lengths, _at_roots(inside, lengths), split_log_probabilities)

    def entropy(self) -> Tensor:
        """The entropy [sentence] of each distribution over trees, in nats."""
        entropies = [torch.zeros_like(self.scores.diagonal(1, 1, 2))]
        children = _Children(entropies[0])
        for log_split in self.split_log_probabilities:
            entropies.append((log_split.exp() * (children.sums(entropies[-1]) - log_split)).sum(-1))
        return _at_roots(entropies, self.lengths)

    def sample(self, count: int) -> list[list[Span]]:
        """`count` independent trees for the first sentence, then for the second, and so on."""
        sentences, size, _ = self.scores.shape
        device = self.scores.device
        # Splitting every span, whether or not the tree reaches it, saves a walk on the device.
        splits = torch.zeros(sentences, count, size, size, dtype=torch.int16, device=device)
        positions = torch.arange(size, device=device)
        for width, log_split in enumerate(self.split_log_probabilities, 2):
            cumulative = log_split.detach().exp().cumsum(-1)
            draws = torch.rand(sentences, size - width, count, device=device) * cumulative[..., -1:]
            choice = torch.searchsorted(cumulative, draws, right=True).clamp(max=width - 2)
            splits.diagonal(width, 2, 3).copy_(positions[:-width] + 1 + choice.mT)
        lengths = [length for length in self.lengths for _ in range(count)]
        return spans_of(splits.flatten(0, 1), lengths)

    def log_probability(self, trees: Sequence[Sequence[Span]]) -> Tensor:
        """[sentence, tree] for equally many trees of each sentence, ordered as by `sample`."""
        return self.log_probability_of(torch.from_numpy(self.cells(trees)).to(self.scores.device))

    def cells(self, trees: Sequence[Sequence[Span]]) -> NDArray[np.int64]:
        """The trees as [sentence, tree, node], for a caller that uploads them with other data."""
        sentences, size, _ = self.scores.shape
        count = len(trees) // sentences
        rows = []
        for number, spans in enumerate(trees):
            words = [(start, start + 1) for start in range(self.lengths[number // count])]
            cells = [start * size + end for start, end in (*words, *spans)]
            rows.append(cells + [0] * (2 * size - 3 - len(cells)))
        return np.array(rows, np.int64).reshape(sentences, count, -1)

    def log_probability_of(self, cells: Tensor) -> Tensor:
        """[sentence, tree] for the result of `cells`, on the device."""
        index = cells.flatten(1)
        # Cell 0, the empty span, is padding.
        chosen = self.scores.flatten(1).gather(1, index) * (index > 0)
        return chosen.view(cells.shape).sum(-1) - self.log_partition[:, None]


class _Children:
    """The values of the left and right children of all spans, for one width after another."""

    def __init__(self, words: Tensor) -> None:
        self.left = self.right = words.new_zeros(*words.shape, 0)

    def sums(self, narrower: Tensor) -> Tensor:
        """From the last width's values [sentence, start], the next's [sentence, start, split]."""
        self.left = torch.cat([self.left[:, :-1], narrower[:, :-1, None]], -1)
        self.right = torch.cat([narrower[:, 1:, None], self.right[:, 1:]], -1)
        return self.left + self.right


def _at_roots(by_width: Sequence[Tensor], lengths: Sequence[int]) -> Tensor:
    if min(lengths) == len(by_width):  # Without padding, the lengths need not be uploaded.
        return by_width[-1][:, 0]
    from_start = torch.stack([values[:, 0] for values in by_width], 1)
    widths = torch.tensor(lengths, device=from_start.device)
    return from_start.gather(1, widths[:, None] - 1)[:, 0]
