"""DIORA's inside pass, its outside pass, and its scores for words."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional

from treebench.parsers.diora.cells import MLP, Cell, TreeLSTM
from treebench.parsers.diora.chart import Chart, Entries, Table, padded_count, pair_scores
from treebench.parsers.shared.neural.kernels.autograd import Function
from treebench.parsers.shared.neural.kernels.products import product_type

CellName = Literal["mlp-shared", "mlp", "treelstm"]


class _Level(NamedTuple):
    """The spans of one width, as the inside pass leaves them."""

    width: int
    states: Tensor
    """[sentence × span, part × size]"""
    as_left: Entries
    split_scores: Tensor | None
    """[sentence, span, split]"""
    table: Table


class Autoencoder(nn.Module):
    """DIORA's network, over the vectors [sentence, position, dimension] of two words or more."""

    noise: Tensor
    """[vocabulary]: each word's weight in the drawing of negatives."""

    def __init__(
        self, cell: CellName, size: int, dimension: int, words: int, *, normalise: bool
    ) -> None:
        super().__init__()
        self.size, self.normalise = size, normalise
        self.inside: Cell = TreeLSTM(size, forget_bias=1) if cell == "treelstm" else MLP(size)
        self.own_outside: Cell | None = None
        if cell != "mlp-shared":
            self.own_outside = TreeLSTM(size, forget_bias=0) if cell == "treelstm" else MLP(size)
        self.word_in = nn.Linear(dimension, size, bias=False)
        self.word_out = nn.Linear(dimension, size, bias=False)
        self.leaf = nn.Linear(size, self.inside.leaf_gates * size, bias=False)
        self.root = nn.Parameter(torch.empty(self.inside.parts * size))
        self.register_buffer("noise", torch.zeros(words))
        for parameter in self.parameters():
            nn.init.normal_(parameter)

    @torch.no_grad()
    def scale_weights(self) -> None:
        """Shrink the authors' N(0, 1) weights, which saturate every unit, by their fan-in."""
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                gain = 0.5 if layer in (self.word_in, self.word_out) else 1.4
                layer.weight.mul_(gain / layer.in_features**0.5)
        for name, parameter in self.named_parameters():
            if name.endswith("bias"):
                parameter.zero_()

    def forward(self, vectors: Tensor, negatives: Tensor) -> Tensor:
        """Scores [token, 1 + negative]: of the true word, and of each of [negative, dimension]."""
        outside = self.outside_vectors(vectors)
        # Scores run into the tens, where bfloat16 has hardly a digit after the point.
        with torch.autocast(vectors.device.type, enabled=False):
            true = (outside * self.word_out(vectors.flatten(0, 1))).sum(-1, keepdim=True)
            return torch.cat([true, outside @ self.word_out(negatives).T], -1)

    def outside_vectors(self, vectors: Tensor) -> Tensor:
        """[token, size]: what the rest of its sentence says about each position."""
        sentences, length, _ = vectors.shape
        cell = self.own_outside or self.inside
        chart = Chart(length)
        for level in self._inside_pass(chart, vectors):
            siblings = level.as_left
            if self.own_outside:
                siblings = Entries(*cell.as_first(level.states), siblings.scores)
            if level.width == 1:
                ahead, behind = (Table.like(siblings, sentences, length) for _ in range(2))
            chart.write(siblings, ahead.by_start(level.width), behind.by_end(level.width))
        weights = [weight.to(product_type(weight)) for weight in cell.pair_weights()]
        states, scores = self.root.expand(sentences, -1), self.root.new_zeros(sentences)
        for width in range(length, 1, -1):
            parents = Entries(*cell.as_second(self._rows(states)), scores)
            chart.write(parents, ahead.by_end(width), behind.by_start(width))
            states, scores, _ = chart.combine(cell, weights, *ahead.surroundings(behind, width - 1))
        return self.unit(states)[:, : self.size]

    @torch.no_grad()
    def best_splits(self, vectors: Tensor) -> Tensor:
        """[sentence, start, end]: the best-scoring split of each span, the leftmost in a tie."""
        sentences, length, _ = vectors.shape
        splits = vectors.new_zeros(sentences, length + 1, length + 1, dtype=torch.long)
        first_splits = torch.arange(1, length, device=vectors.device)
        for width, scores in enumerate(self._split_scores(vectors), 2):
            splits.diagonal(width, 1, 2).copy_(first_splits[: scores.shape[1]] + scores.argmax(2))
        return splits

    @torch.no_grad()
    def span_marginals(self, vectors: Tensor) -> Tensor:
        """[sentence, start, end]: each span's probability, if splits are drawn top down."""
        sentences, length, _ = vectors.shape
        marginals = vectors.new_zeros(sentences, length + 1, length + 1)
        marginals[:, 0, length] = 1
        for scores in reversed([*self._split_scores(vectors)]):
            width = scores.shape[2] + 1
            flows = scores.softmax(2) * marginals.diagonal(width, 1, 2)[..., None]
            starts = torch.arange(scores.shape[1], device=vectors.device)[:, None]
            splits = starts + torch.arange(1, width, device=vectors.device)
            marginals[:, starts, splits] += flows
            marginals[:, splits, starts + width] += flows
        return marginals

    def unit(self, states: Tensor) -> Tensor:
        """States [span, part × size] in full precision, with each part of length 1."""
        states = states.to(self.root.dtype)
        if not self.normalise:
            return states
        parts: Tensor = _Unit.apply(states.unflatten(1, (-1, self.size)))
        return parts.flatten(1)

    def _split_scores(self, vectors: Tensor) -> Iterator[Tensor]:
        """[sentence, span, split] for each width, from 2 up to the whole sentence's."""
        length = vectors.shape[1]
        for level in self._inside_pass(Chart(length), vectors):
            if level.split_scores is not None:
                yield level.split_scores
        yield pair_scores(*level.table.children(length))

    def _inside_pass(self, chart: Chart, vectors: Tensor) -> Iterator[_Level]:
        """The inside pass over all widths but the whole sentence's, whose state nothing needs."""
        sentences, length, _ = vectors.shape
        cell = self.inside
        weights = [weight.to(product_type(weight)) for weight in cell.pair_weights()]
        # These sums run into the hundreds, and only those near 0 get a gradient through tanh.
        with torch.autocast(vectors.device.type, enabled=False):
            states = cell.leaf(self.leaf(self.word_in(vectors.flatten(0, 1))))
        scores, split_scores = vectors.new_zeros(sentences * length), None
        for width in range(1, length):
            states = self._rows(states)
            as_left = Entries(*cell.as_first(states), scores)
            if width == 1:
                table = Table.like(as_left, sentences, length)
            chart.write(as_left, table.by_start(width))
            chart.write(Entries(*cell.as_second(states), scores), table.by_end(width))
            yield _Level(width, states, as_left, split_scores, table)
            if width + 1 < length:
                states, scores, split_scores = chart.combine(
                    cell, weights, *table.children(width + 1)
                )

    def _rows(self, states: Tensor) -> Tensor:
        """Normalised states, ready for a matrix product."""
        rows = self.unit(states).to(product_type(self.root))
        padding = padded_count(len(rows), rows.device) - len(rows)
        return functional.pad(rows, (0, 0, 0, padding)) if padding else rows


class _Unit(Function):
    """Scales the last axis to length 1. Autograd's backward pass is four times as long."""

    @staticmethod
    def forward(ctx: Any, vectors: Tensor) -> Tensor:
        lengths = torch.linalg.vector_norm(vectors, dim=-1, keepdim=True).clamp_(min=1e-8)
        units: Tensor = vectors / lengths
        ctx.save_for_backward(units, lengths)
        return units

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        units, lengths = ctx.saved_tensors
        along = (gradient * units).sum(-1, keepdim=True)
        return gradient.addcmul(units, along, value=-1).div_(lengths)
