"""An LSTM over any acyclic graph, which serves both for composing trees and for the stack.

Each row follows from m earlier rows, its sources: a node from its two children, and a stack entry
from the entry beneath it. With the gates (i, f_1 … f_m, o, g) = input + W [h_1; …; h_m],

    c = Σ σ(f_j) c_j + σ(i) tanh(g),    h = σ(o) tanh(c).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from treebench.parsers.neural.autograd import Function
from treebench.parsers.neural.products import product, product_type


@dataclass(frozen=True)
class Level:
    """Rows that depend only on earlier levels, and so are computed together."""

    rows: slice
    """Among the rows that are computed."""
    sources: Tensor
    """[row, source], among all rows: those that are given, then those that are computed."""
    distinct: Tensor
    """[group, source]. Rows with the same sources form a group, and share the product with W."""
    groups: Tensor
    """[row]"""

    @classmethod
    def all_of(
        cls, sources: NDArray[np.int64], sizes: Sequence[int], device: torch.device
    ) -> list[Self]:
        """Cut sources [row, source], sorted by level, into levels of these sizes."""
        if not sizes:
            return []
        parts = np.split(sources, np.cumsum(sizes)[:-1])
        found = [np.unique(part, axis=0, return_inverse=True) for part in parts]
        distinct = _to_device([values for values, _ in found], device)
        groups = _to_device([inverse.ravel() for _, inverse in found], device)
        levels, start = [], 0
        for size, *indices in zip(sizes, _to_device(parts, device), distinct, groups, strict=True):
            levels.append(cls(slice(start, start + size), *indices))
            start += size
        return levels


def _to_device(parts: list[NDArray[np.int64]], device: torch.device) -> Sequence[Tensor]:
    """In one transfer."""
    joined = torch.from_numpy(np.concatenate(parts)).to(device)
    return joined.split_with_sizes([len(part) for part in parts])


def recur(given: Tensor, inputs: Tensor, weight: Tensor, levels: Sequence[Level]) -> Tensor:
    """The h of all rows, from that of the first ones, `given` [row, hidden], whose c is zero.

    `inputs` is [computed row, gates], and `weight` is [gates, sources × hidden].
    """
    if not levels:
        return given
    result: Tensor = _Recurrence.apply(given, inputs, weight.to(product_type(weight)), levels)
    return result


class _Recurrence(Function):
    """Autograd would make a whole gradient of W, and a copy of all states, for every level."""

    @staticmethod
    def forward(
        ctx: Any, given: Tensor, inputs: Tensor, weight: Tensor, levels: Sequence[Level]
    ) -> Tensor:
        first, size = given.shape
        hidden = torch.cat([given, given.new_empty(len(inputs), size)])
        cells = torch.zeros_like(hidden)
        all_gates = []
        for level in levels:
            sources = _rows(hidden, level.distinct).flatten(1).to(weight.dtype)
            gates = _rows(product(sources, weight), level.groups).to(given.dtype)
            gates = gates.add_(inputs[level.rows]).unflatten(1, (-1, size))
            gates[:, :-1].sigmoid_()
            gates[:, -1].tanh_()
            cell = cells[first:][level.rows]
            torch.sum(gates[:, 1:-2] * _rows(cells, level.sources), 1, out=cell)
            cell.addcmul_(gates[:, 0], gates[:, -1])
            torch.mul(gates[:, -2], cell.tanh(), out=hidden[first:][level.rows])
            all_gates.append(gates)
        ctx.save_for_backward(hidden, cells, weight, *all_gates)
        ctx.levels, ctx.first, ctx.input_type = levels, first, inputs.dtype
        return hidden

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        hidden, cells, weight, *all_gates = ctx.saved_tensors
        first, size = ctx.first, hidden.shape[1]
        d_hidden, d_cells = gradient.clone(), torch.zeros_like(cells)
        d_inputs = hidden.new_empty(len(hidden) - first, len(weight), dtype=ctx.input_type)
        d_products = []
        for level, gates in zip(ctx.levels[::-1], all_gates[::-1], strict=True):
            d_output = d_hidden[first:][level.rows]
            squashed = cells[first:][level.rows].tanh()
            d_cell = d_cells[first:][level.rows] + d_output * gates[:, -2] * (1 - squashed**2)
            d_gates = torch.addcmul(gates, gates, gates, value=-1)  # the sigmoid's slope
            d_gates[:, 0].mul_(d_cell * gates[:, -1])
            d_gates[:, 1:-2].mul_(d_cell[:, None] * _rows(cells, level.sources))
            d_gates[:, -2].mul_(d_output * squashed)
            torch.mul(d_cell * gates[:, 0], 1 - gates[:, -1] ** 2, out=d_gates[:, -1])
            d_inputs[level.rows] = d_gates.flatten(1)

            d_sources = d_cell[:, None] * gates[:, 1:-2]
            d_cells.index_add_(0, level.sources.flatten(), d_sources.flatten(0, 1))
            d_product = hidden.new_zeros(len(level.distinct), len(weight))
            d_products.append(
                d_product.index_add_(0, level.groups, d_gates.flatten(1)).to(weight.dtype)
            )
            d_sources = product(d_products[-1], weight.T).to(hidden.dtype)
            d_hidden.index_add_(0, level.distinct.flatten(), d_sources.view(-1, size))
        distinct = torch.cat([level.distinct for level in ctx.levels[::-1]])
        sources = _rows(hidden.to(weight.dtype), distinct).flatten(1)
        return d_hidden[:first], d_inputs, product(torch.cat(d_products).T, sources.T), None


def _rows(values: Tensor, index: Tensor) -> Tensor:
    return torch.embedding(values, index)
