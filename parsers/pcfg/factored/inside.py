"""The inside and outside algorithms of all four factored grammars.

A parent chooses one of K *components*, and the component chooses each child on its own:

    p(left, right | parent) = Σ_k p(k | parent) · p(left | k) · p(right | k)

So the chart holds components, not symbols. A span's inside value for k is the sum over its splits
of (its left child's weight for k) · (its right child's weight for k). Matrix products then turn
the span's K values into its own 2K weights: K as a left child, and K as a right one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn.functional import normalize, pad

from treebench.parsers.pcfg.chart import Scales, left_children, right_children, scale_words
from treebench.parsers.pcfg.rules import Marginals, Rules
from treebench.parsers.shared.neural.kernels.autograd import Function
from treebench.parsers.shared.neural.kernels.products import linear, matmul, product_type


@dataclass(frozen=True)
class FactoredRules(Rules):
    components: Tensor | None
    """p(k | parent) [grammar, parent, component]. None if each parent is its own component."""
    left: Tensor
    """p(left | k) [grammar, component, symbol]."""
    right: Tensor

    def log_probability(self, words: Tensor, potentials: Tensor | None = None) -> Tensor:
        scaled, word_scales = scale_words(words)
        parts = self._word_weights(scaled), self._root_components, *self._matrices
        with torch.autocast(words.device.type, enabled=False):
            result: Tensor = _Inside.apply(potentials, *parts)
        return result + word_scales

    @torch.no_grad()
    def marginals(self, words: Tensor) -> Marginals:
        word_weights = self._word_weights(scale_words(words)[0])
        chart = _Chart(word_weights, self._root_components, self._matrices)
        outside = chart.outside(torch.ones_like(chart.log_probability))

        def nonterminals(width: int) -> Tensor:
            inside = chart.inside(width)
            if self.components is not None:
                inside = _times(inside, self.components)
            if width == chart.length:
                return inside * (self.root.exp() / chart.top)[:, None]
            return inside * _times(_weights(outside, width).flatten(2), self._children[0].mT)

        # Every node but the root is a left child or a right one. A weight times its gradient is
        # the probability of being that child of that component.
        as_child = (outside[..., None, :] @ chart.table[..., None])[..., 0, 0]
        marginals = (as_child + as_child.mT).triu(2)
        marginals[:, 0, -1].fill_(1)
        return Marginals(marginals, nonterminals)

    def as_children(self, inside: Tensor) -> tuple[Tensor, Tensor]:
        return inside @ (self.left + self._floor).mT, inside @ (self.right + self._floor).mT

    def parents(self, left: Tensor, right: Tensor) -> Tensor:
        by_component = (left * right).sum(2)
        return by_component if self.components is None else by_component @ self.components.mT

    def left_children(self, parent: int) -> Tensor:
        if self.components is None:
            return self.left[0, parent]
        return self.components[0, parent] @ self.left[0]

    def leaning(self, lean: float) -> Self:
        is_phrase = self._is_phrase(self.left.shape[2])
        left = normalize(self.left * (-lean * is_phrase).exp(), p=1, dim=2)
        right = normalize(self.right * (lean * is_phrase).exp(), p=1, dim=2)
        return replace(self, left=left, right=right)

    def pairs(self, parent: int, lefts: Tensor) -> Tensor:
        if self.components is None:
            return self.left[0, parent, lefts].outer(self.right[0, parent])
        return (self.left[0, :, lefts].T * self.components[0, parent]) @ self.right[0]

    @cached_property
    def _children(self) -> tuple[Tensor, Tensor]:
        """`left` above `right`, as [grammar, 2K, nonterminal] and [grammar, 2K, preterminal]."""
        nonterminals = self.root.shape[1]
        kinds = [nonterminals, self.left.shape[2] - nonterminals]
        phrases, words = zip(self.left.split(kinds, 2), self.right.split(kinds, 2), strict=True)
        return torch.cat(phrases, 1).add_(self._floor), torch.cat(words, 1).add_(self._floor)

    @property
    def _floor(self) -> float:
        """The least weight that a span has as any component's child: about 3e-16 in float32.

        So no product of two children is 0, no span's scale is, and no gradient overflows. It is
        put into the rules, not the chart, so that the marginals remain those of a grammar.
        """
        limits = torch.finfo(self.left.dtype)
        return float((limits.tiny / limits.eps) ** 0.5)

    @cached_property
    def _matrices(self) -> tuple[Tensor, ...]:
        """The matrices [grammar, out, in] that in turn take a span's K values to its 2K weights."""
        phrases, components = self._children[0], self.components
        if components is None:
            matrices: tuple[Tensor, ...] = (phrases,)
        elif 3 * components.shape[1] < 2 * components.shape[2]:
            # By way of the N nonterminals a span costs 3NK, and by the matrices' product 2K².
            # One more nonterminal carries the floor from components that no parent chooses.
            matrices = (
                pad(components, (0, 0, 0, 1), value=1),
                pad(phrases, (0, 1), value=self._floor),
            )
        else:
            matrices = (_times(phrases, components.mT) + self._floor,)
        return tuple(matrix.to(product_type(phrases)) for matrix in matrices)

    @cached_property
    def _root_components(self) -> Tensor:
        """p(k) for the whole sentence [grammar, component]."""
        root = self.root.exp()
        return root if self.components is None else (root[:, :, None] * self.components).sum(1)

    def _word_weights(self, words: Tensor) -> Tensor:
        """[sentence, position, 2K], from the scaled probabilities of the words."""
        return _times(words, self._children[1]).to(words.dtype)


class _Chart:
    """Runs the inside pass. The outside pass is its derivative, written out.

    Autograd would keep the children of every split: 6 GB for 16 sentences of 40 words at K = 4096.
    """

    def __init__(
        self,
        word_weights: Tensor,
        root: Tensor,
        matrices: Sequence[Tensor],
        potentials: Tensor | None = None,
    ) -> None:
        self.root, self.matrices = root, matrices
        sentences, self.length, _ = word_weights.shape
        size = self.length + 1
        self.table = root.new_empty(sentences, size, size, root.shape[1])
        """A span's weights as a left child at [start, end], and as a right one at [end, start]."""
        self.scales = Scales(self.table, potentials)
        self.inputs: list[dict[int, Tensor]] = [{} for _ in matrices]
        """For each matrix and by width, what it multiplied [sentence, start, in]."""

        _weights(self.table, 1).copy_(word_weights.unflatten(2, (2, -1)))
        for width in range(2, size):
            pairs = torch.mul(*_children(self.table, width))
            totals = matmul(self.scales.weigh_splits(width).mT, pairs)[:, :, 0]
            values = self.scales.rescale(width, totals, out=totals)
            if width < self.length:
                for matrix, inputs in zip(matrices, self.inputs, strict=True):
                    inputs[width], values = values, _times(values, matrix)
                _weights(self.table, width).copy_(values.unflatten(2, (2, -1)))
        self.whole = values[:, 0]
        """The whole sentence's values [sentence, component]."""
        self.top = (self.whole * root).sum(1, keepdim=True)
        self.log_probability = self.top[:, 0].log() + self.scales.whole

    def inside(self, width: int) -> Tensor:
        """The scaled values [sentence, start, component]."""
        return self.whole[:, None] if width == self.length else self.inputs[0][width]

    def outside(self, d_result: Tensor, d_outputs: Sequence[dict[int, Tensor]] = ()) -> Tensor:
        """The outside pass: the gradient of `d_result` · log probability for `table`.

        `d_outputs`, if given, is filled in like `inputs`, with the gradients for the products.
        """
        outside = torch.zeros_like(self.table)
        d_values = (d_result[:, None] * self.root / self.top)[:, None]
        for width in range(self.length, 1, -1):
            if width < self.length:
                d_values = _weights(outside, width).flatten(2)
                for number, matrix in reversed(list(enumerate(self.matrices))):
                    if d_outputs:
                        d_outputs[number][width] = d_values
                    d_values = _times(d_values, matrix.mT)
            d_totals = d_values / self.scales.peaks[width]
            d_pairs = self.scales.weights[width] * d_totals[:, :, None]
            left, right = _children(self.table, width)
            d_left, d_right = _children(outside, width)
            d_left.addcmul_(d_pairs, right)
            d_right.addcmul_(d_pairs, left)
        return outside

    def gradients(self, d_result: Tensor, *, for_matrices: bool) -> tuple[Tensor | None, ...]:
        """The gradient of `d_result` · log probability for each of the constructor's tensors."""
        d_outputs: list[dict[int, Tensor]] = [{} for _ in self.matrices]
        d_words = _weights(self.outside(d_result, d_outputs if for_matrices else ()), 1).flatten(2)
        d_root = (d_result[:, None] * self.whole / self.top).sum_to_size(self.root.shape)
        if not for_matrices:
            return d_words, d_root, *(None for _ in self.matrices)
        return d_words, d_root, *map(_matrix_gradient, self.matrices, self.inputs, d_outputs)


def _children(table: Tensor, width: int) -> tuple[Tensor, Tensor]:
    """Views [sentence, start, split, component] of the left and of the right children's weights."""
    return left_children(table, width), right_children(table.transpose(1, 2), width)


def _weights(table: Tensor, width: int) -> Tensor:
    """A view [sentence, start, side, component] of the cells (start, end) and (end, start)."""
    sentences, size, _, components = table.shape
    sentence, start, end, component = table.stride()
    strides = sentence, start + end, width * (start - end), component
    return table.as_strided((sentences, size - width, 2, components), strides, width * end)


def _times(rows: Tensor, matrix: Tensor) -> Tensor:
    """From [sentence, row, in] and [grammar, out, in] to [sentence, row, out]."""
    if len(matrix) == 1:
        return linear(rows, matrix.squeeze(0))
    dtype = product_type(matrix)
    return matmul(rows.to(dtype), matrix.mT.to(dtype))


def _matrix_gradient(
    matrix: Tensor, inputs: dict[int, Tensor], d_outputs: dict[int, Tensor]
) -> Tensor:
    """A matrix's gradient, by one product over all widths, which is much faster than one each."""
    if not inputs:
        return torch.zeros_like(matrix)
    rows, d_rows = (
        torch.cat([part[width] for width in inputs], 1).view(len(matrix), -1, size).to(matrix.dtype)
        for part, size in ((inputs, matrix.shape[2]), (d_outputs, matrix.shape[1]))
    )
    return _times(d_rows.mT, rows.mT)


class _Inside(Function):
    @staticmethod
    def forward(
        ctx: Any, potentials: Tensor | None, word_weights: Tensor, root: Tensor, *matrices: Tensor
    ) -> Tensor:
        ctx.chart = chart = _Chart(word_weights, root, matrices, potentials)
        # Without a copy, the result and the chart would keep each other alive.
        return chart.log_probability.clone()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_result: Tensor) -> tuple[Tensor | None, ...]:
        chart: _Chart = ctx.chart
        # The chart is the largest thing in memory, and the grammar's backward pass is yet to come.
        del ctx.chart
        return None, *chart.gradients(d_result, for_matrices=ctx.needs_input_grad[3])
