"""An LSTM over any acyclic graph, which serves both for composing trees and for the stack.

Each row follows from m earlier rows, its sources: a node from its two children, and a stack entry
from the entry beneath it. With the gates (i, f_1 … f_m, o, g) = input + W [h_1; …; h_m],

    c = Σ σ(f_j) c_j + σ(i) tanh(g),    h = σ(o) tanh(c).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.autograd.function import once_differentiable

from treebench.parsers.shared.neural.kernels.activation_gradients import (
    sigmoid_backward,
    tanh_backward,
)
from treebench.parsers.shared.neural.kernels.autograd import Function
from treebench.parsers.shared.neural.kernels.products import product, product_type

# Places on the axis of gates.
_INPUT, _FORGET, _OUTPUT, _CANDIDATE = 0, slice(1, -2), -2, -1


class Level(NamedTuple):
    """Rows that depend only on earlier levels, and so are computed together."""

    rows: slice
    """The level's place among the rows that are computed."""
    groups: slice


@dataclass(frozen=True)
class Graph:
    sources: Tensor
    """[row, source], among all rows: those that are given, then those that are computed."""
    group_sources: Tensor
    """[group, source]. Rows with the same sources form a group, and share the product with W."""
    groups: Tensor
    """[row], among the groups of its level."""
    levels: list[Level]

    @classmethod
    def of(cls, sources_by_level: Sequence[NDArray[np.int64]]) -> Self:
        """Build the graph from the sources [row, source] of each level."""
        if not sources_by_level:
            nothing = torch.zeros(0, dtype=torch.long)
            return cls(nothing, nothing, nothing, [])
        group_sources, groups, levels = [], [], []
        row = group = 0
        for sources in sources_by_level:
            keys = np.ravel_multi_index(tuple(sources.T), tuple(sources.max(0) + 1))
            _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
            group_sources.append(sources[first])
            groups.append(inverse)
            levels.append(Level(slice(row, row + len(sources)), slice(group, group + len(first))))
            row, group = row + len(sources), group + len(first)
        return cls(_cat(sources_by_level), _cat(group_sources), _cat(groups), levels)


def _cat(parts: Sequence[NDArray[np.int64]]) -> Tensor:
    return torch.from_numpy(np.concatenate(parts))


def recur(given: Tensor, inputs: Tensor, weight: Tensor, graph: Graph) -> Tensor:
    """The h of all rows, from that of the first ones, `given` [row, hidden], whose c is zero.

    `inputs` is [computed row, gates], and `weight` is [gates, sources × hidden].
    """
    if not graph.levels:
        return given
    weight = weight.to(product_type(weight))
    with torch.autocast(given.device.type, enabled=False):
        result: Tensor = _Recurrence.apply(given, inputs, weight, graph)
    return result


class _Recurrence(Function):
    """The backward pass is written out, as autograd would copy all states for each level."""

    @staticmethod
    def forward(ctx: Any, given: Tensor, inputs: Tensor, weight: Tensor, graph: Graph) -> Tensor:
        first, size = given.shape
        hidden = torch.cat([given, given.new_empty(len(inputs), size)])
        cells = torch.zeros_like(hidden)
        all_gates = given.new_empty(len(inputs), len(weight) // size, size)
        for rows, groups in graph.levels:
            sources = _rows(hidden, graph.group_sources[groups]).flatten(1).to(weight.dtype)
            from_sources = product(sources, weight).to(given.dtype)
            gates = all_gates[rows]
            torch.index_select(from_sources, 0, graph.groups[rows], out=gates.flatten(1))
            gates.flatten(1).add_(inputs[rows])
            gates[:, :_CANDIDATE].sigmoid_()
            gates[:, _CANDIDATE].tanh_()
            cell = cells[first:][rows]
            torch.mul(gates[:, _INPUT], gates[:, _CANDIDATE], out=cell)
            old_cells = _rows(cells, graph.sources[rows])
            for forget_gate, old in zip(
                gates[:, _FORGET].unbind(1), old_cells.unbind(1), strict=True
            ):
                cell.addcmul_(forget_gate, old)
            torch.mul(gates[:, _OUTPUT], cell.tanh(), out=hidden[first:][rows])
        ctx.save_for_backward(hidden, cells, all_gates, weight)
        ctx.graph = graph
        return hidden

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        hidden, cells, gates, weight = ctx.saved_tensors
        graph: Graph = ctx.graph
        first = len(hidden) - len(gates)
        d_hidden, d_cells = gradient.clone(), torch.zeros_like(cells)
        # These start as local derivatives, and become gradients one level after another.
        dh_dc, d_gates = _local_derivatives(gates, cells[first:], _rows(cells, graph.sources))
        d_products = hidden.new_zeros(len(graph.group_sources), len(weight))
        for rows, groups in reversed(graph.levels):
            d_h = d_hidden[first:][rows]
            d_c = torch.addcmul(d_cells[first:][rows], d_h, dh_dc[rows])
            d_gates[rows, :_OUTPUT].mul_(d_c[:, None])
            d_gates[rows, _OUTPUT].mul_(d_h)
            d_gates[rows, _CANDIDATE].mul_(d_c)
            _add_rows(d_cells, graph.sources[rows], d_c[:, None] * gates[rows, _FORGET])
            _add_rows(d_products[groups], graph.groups[rows], d_gates[rows])
            d_sources = product(d_products[groups].to(weight.dtype), weight.T)
            _add_rows(d_hidden, graph.group_sources[groups], d_sources.to(hidden.dtype))
        sources = _rows(hidden.to(weight.dtype), graph.group_sources).flatten(1)
        d_weight = product(d_products.to(weight.dtype).T, sources.T)
        return d_hidden[:first], d_gates.flatten(1), d_weight, None


def _local_derivatives(gates: Tensor, cells: Tensor, old_cells: Tensor) -> tuple[Tensor, Tensor]:
    """For all rows at once: ∂h/∂c, and the derivative of c (for o, of h) for each gate's input."""
    input_gate, output_gate, candidate = gates[:, _INPUT], gates[:, _OUTPUT], gates[:, _CANDIDATE]
    tanh_c, d_gates = cells.tanh(), torch.empty_like(gates)
    sigmoid_backward(candidate, input_gate, out=d_gates[:, _INPUT])
    sigmoid_backward(old_cells, gates[:, _FORGET], out=d_gates[:, _FORGET])
    sigmoid_backward(tanh_c, output_gate, out=d_gates[:, _OUTPUT])
    tanh_backward(input_gate, candidate, out=d_gates[:, _CANDIDATE])
    return tanh_backward(output_gate, tanh_c, out=tanh_c), d_gates


def _rows(values: Tensor, index: Tensor) -> Tensor:
    return torch.embedding(values, index)


def _add_rows(values: Tensor, index: Tensor, added: Tensor) -> None:
    values.index_add_(0, index.flatten(), added.reshape(index.numel(), -1))
