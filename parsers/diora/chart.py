"""Charts of vectors, filled and differentiated in place.

Put the n + 1 boundaries between words on a circle. The outside of a span is then the arc from
its end round to its start, and each point on that arc splits it into a sibling and a parent, as
each point within a span splits it into two children. A table's cell [a, c] is the arc that
starts at a and has length c. Stored so, all the pairs for spans of one width are two slices.

Autograd would make a gradient the size of the table for every slice. Here each table has a
single gradient, to which readers add and from which the writer takes, once the readers are done.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional

from treebench.parsers.diora.cells import Cell
from treebench.parsers.shared.neural.kernels.autograd import Function

_PAIRS_AT_ONCE = 2048
_MOST_WORDS_KEPT = 80
"""In longer sentences the pairs' states are recomputed, as they would take cubic memory."""


class Entries(NamedTuple):
    """What each span contributes to the pairs that it is in. The leading axes vary."""

    terms: Tensor
    keys: Tensor
    scores: Tensor


@dataclass(frozen=True)
class Table:
    """Entries [sentence, boundary, arc length, …], or a slice of them, with their gradients."""

    values: Entries
    gradients: Sequence[Tensor]
    """The gradient of each of the `values`. Empty outside training."""

    @classmethod
    def like(cls, entries: Entries, sentences: int, length: int) -> Self:
        shape = sentences, length + 1, length + 1
        values = Entries(*(part.new_empty(*shape, *part.shape[1:]) for part in entries))
        learning = entries.terms.requires_grad
        return cls(values, [torch.zeros_like(part) for part in values] if learning else [])

    def by_start(self, width: int) -> "Table":
        """The place [sentence, span] of the spans of this width, in the rows of their starts."""
        return self.at(slice(-width), width)

    def by_end(self, width: int) -> "Table":
        """The second place of those spans, in the rows of their ends."""
        return self.at(slice(width, None), -width)

    def children(self, width: int) -> tuple["Table", "Table"]:
        """[sentence, span, split], if left children are stored by start and right ones by end."""
        return (
            self.at(slice(-width), slice(1, width)),
            self.at(slice(width, None), slice(1 - width, None)),
        )

    def surroundings(self, other: "Table", width: int) -> tuple["Table", "Table"]:
        """[sentence, span, pair]: a sibling in one and its parent in the other, either way round.

        This table must hold siblings by start and parents by end, and `other` the reverse.
        """
        return (
            self.at(slice(width, None), slice(1, -width)),
            other.at(slice(-width), slice(width + 1, None)),
        )

    def at(self, rows: slice, columns: slice | int = slice(None)) -> "Table":
        values = Entries(*(part[:, rows, columns] for part in self.values))
        return Table(values, [part[:, rows, columns] for part in self.gradients])


class Chart:
    """Writes to tables and reads from them, such that autograd undoes both in reverse order."""

    def __init__(self, length: int) -> None:
        self._last_write: Tensor | None = None
        self._keeps_pairs = length <= _MOST_WORDS_KEPT

    @staticmethod
    def training_states(length: int) -> int:
        """About how many states' room one sentence needs, for its pairs and for its tables."""
        pairs = length**3 // 2 if length <= _MOST_WORDS_KEPT else 2 * length**2
        return pairs + 12 * length**2

    def write(self, entries: Entries, *places: Table) -> None:
        """Store entries [sentence × span, …] in one place or two. Further rows are padding."""
        self._last_write = _Write.apply(self._last_write, places, *entries)

    def combine(
        self, cell: Cell, weights: Sequence[Tensor], first: Table, second: Table
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Compose and score all pairs [sentence, span, pair], and average by softmax of the scores.

        Returns states [sentence × span, …], scores [sentence × span], and the pairs' own scores.
        """
        sentences, spans, pairs = first.values.scores.shape
        step = max(1, _PAIRS_AT_ONCE // (sentences * pairs))
        if first.gradients or step >= spans or not first.values.scores.is_cpu:
            return _Combine.apply(
                self._last_write, cell, self._keeps_pairs, first, second, *weights
            )
        # Working space that grew with every width would leave the heap full of holes.
        results = [
            _Combine.apply(None, cell, False, first.at(rows), second.at(rows), *weights)
            for rows in (slice(start, start + step) for start in range(0, spans, step))
        ]
        states, scores, of_pairs = (
            torch.cat([part.view(sentences, -1) for part in parts], 1)
            for parts in zip(*results, strict=True)
        )
        return states.view(sentences * spans, -1), scores.flatten(), of_pairs.view(-1, spans, pairs)


def pair_scores(first: Table, second: Table) -> Tensor:
    """[sentence, span, pair]"""
    one, other = first.values, second.values
    return (one.scores + other.scores).add_((one.keys * other.keys).sum(-1))


def padded_count(rows: int, device: torch.device) -> int:
    """How many rows to give a matrix product, for at most 16 sizes in each doubling.

    On a CPU a kernel is compiled for each new shape, which can take longer than the product.
    """
    if device.type != "cpu":
        return rows
    step = max(16, 1 << max(0, rows.bit_length() - 5))
    return rows + -rows % step


def _padded_rows(like: Tensor, leading: Sequence[int]) -> tuple[Tensor, Tensor]:
    """A matrix that ends in rows of zeros, and a view [*leading, …] of the others, to be filled."""
    count = torch.Size(leading).numel()
    rows = like.new_empty(padded_count(count, like.device), *like.shape[len(leading) :])
    if len(rows) > count:
        rows[count:].zero_()
    return rows, _unpadded(rows, leading)


def _unpadded(rows: Tensor, leading: Sequence[int]) -> Tensor:
    return torch.unflatten(rows[: torch.Size(leading).numel()], 0, leading)


def _summed_terms(first: Table, second: Table) -> Tensor:
    rows, view = _padded_rows(first.values.terms, first.values.scores.shape)
    torch.add(first.values.terms, second.values.terms, out=view)
    return rows


class _Write(Function):
    apply: ClassVar[Callable[..., Tensor]]

    @staticmethod
    def forward(ctx: Any, _: Tensor | None, places: Sequence[Table], *entries: Tensor) -> Tensor:
        ctx.places, ctx.shapes = places, [part.shape for part in entries]
        ctx.set_materialize_grads(False)
        for place in places:
            for target, part in zip(place.values, entries, strict=True):
                target.copy_(_unpadded(part, target.shape[:2]))
        return entries[0].new_empty(())  # Only its place in autograd's graph matters.

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, _: Tensor) -> tuple[Tensor | None, ...]:
        gradients = []
        for shape, *parts in zip(ctx.shapes, *(p.gradients for p in ctx.places), strict=True):
            leading = parts[0].shape[:2]
            is_padded = shape[0] > leading.numel()
            gradients.append(parts[0].new_zeros(shape) if is_padded else parts[0].new_empty(shape))
            total = _unpadded(gradients[-1], leading)
            if len(parts) == 1:
                total.copy_(parts[0])
            else:
                torch.add(*parts, out=total)
        ctx.places = None
        return None, None, *gradients


class _Combine(Function):
    """The backward pass keeps at most each pair's state, as the rest is cheap to recompute."""

    apply: ClassVar[Callable[..., tuple[Tensor, Tensor, Tensor]]]

    @staticmethod
    def forward(
        ctx: Any,
        _: Tensor | None,
        cell: Cell,
        keeps_pairs: bool,
        first: Table,
        second: Table,
        *weights: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        scores = pair_scores(first, second)
        shares = scores.softmax(-1)
        composed = cell.compose(_summed_terms(first, second), weights)
        # `embedding_bag` is a weighted sum in one pass, and faster than a batch of thin products.
        pairs = torch.arange(scores.numel(), device=scores.device).view(-1, scores.shape[-1])
        states = functional.embedding_bag(
            pairs, composed, mode="sum", per_sample_weights=shares.view_as(pairs).to(composed.dtype)
        )
        ctx.cell, ctx.tables = cell, (first, second)
        ctx.save_for_backward(scores, shares, composed if keeps_pairs else None, *weights)
        ctx.mark_non_differentiable(scores)
        return states, (shares * scores).sum(-1).flatten(), scores

    @staticmethod
    @once_differentiable
    def backward(
        ctx: Any, d_states: Tensor, d_means: Tensor, _: Tensor
    ) -> tuple[Tensor | None, ...]:
        scores, shares, composed, *weights = ctx.saved_tensors
        first, second = ctx.tables
        ctx.tables = None
        if composed is None:
            composed = ctx.cell.compose(_summed_terms(first, second), weights)
        # From here on, the leading axes are [sentence, span, pair].
        d_states = d_states.reshape(*scores.shape[:2], 1, -1)
        d_means = d_means.reshape(*scores.shape[:2], 1)
        states = _unpadded(composed, scores.shape)
        d_composed, view = _padded_rows(states, scores.shape)

        d_shares = torch.mul(states, d_states, out=view).sum(-1) + d_means * scores
        d_shares -= (shares * d_shares).sum(-1, keepdim=True)
        d_scores = shares * (d_shares + d_means)

        torch.mul(shares.to(composed.dtype)[..., None], d_states, out=view)
        d_terms, *d_weights = ctx.cell.compose_backward(
            _summed_terms(first, second), weights, composed, d_composed
        )
        d_products = d_scores.to(composed.dtype)[..., None]
        for table, partner in ((first, second), (second, first)):
            gradients = Entries(*table.gradients)
            gradients.terms.add_(_unpadded(d_terms, scores.shape))
            gradients.keys.addcmul_(partner.values.keys, d_products)
            gradients.scores.add_(d_scores)
        return None, None, None, None, None, *d_weights
