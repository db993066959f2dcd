"""The functions that compose two spans' states into one.

Each starts with a linear map of the pair, which is the sum of a map of either state. So a span
is projected once, and its many pairings only add. A state is h, or h and c side by side.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import torch
from torch import Tensor, nn

from treebench.parsers.shared.neural.kernels.activation_gradients import (
    relu_backward,
    sigmoid_backward,
    tanh_backward,
)
from treebench.parsers.shared.neural.kernels.products import linear, product


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


class Cell(nn.Module, ABC):
    """A composition function. It pairs left child with right, or a sibling with its parent."""

    parts: ClassVar[int]
    """The number of vectors in a state."""
    gates: ClassVar[int]
    """The number of vectors in the linear map of a pair."""
    leaf_gates: ClassVar[int]

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size
        self.first = Linear(size, self.gates * size)
        self.second = Linear(size, self.gates * size, bias=False)
        self.bilinear = Linear(size, size, bias=False)

    @abstractmethod
    def leaf(self, projected: Tensor) -> Tensor:
        """States [word, part × size] from [word, leaf gate × size], to which the bias is added."""

    @abstractmethod
    def as_first(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """Terms and keys, [span, …]. A pair's terms add up, and its keys' dot product scores it."""

    @abstractmethod
    def as_second(self, states: Tensor) -> tuple[Tensor, Tensor]: ...

    def pair_weights(self) -> list[Tensor]:
        """The parameters that `compose` needs."""
        return []

    @abstractmethod
    def compose(self, terms: Tensor, weights: Sequence[Tensor]) -> Tensor:
        """States [pair, part × size] from the sum of the terms, which it may overwrite."""

    @abstractmethod
    def compose_backward(
        self, terms: Tensor, weights: Sequence[Tensor], composed: Tensor, gradient: Tensor
    ) -> Sequence[Tensor]:
        """Gradients of the terms and the weights. It may overwrite `terms` and `gradient`."""


class MLP(Cell):
    parts, gates, leaf_gates = 1, 1, 1

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self.output = nn.Linear(size, size)

    def leaf(self, projected: Tensor) -> Tensor:
        return torch.tanh(projected + self.first.bias)

    def as_first(self, states: Tensor) -> tuple[Tensor, Tensor]:
        return self.first(states), self.bilinear(states)

    def as_second(self, states: Tensor) -> tuple[Tensor, Tensor]:
        return self.second(states), states

    def pair_weights(self) -> list[Tensor]:
        return [self.output.weight, self.output.bias]

    def compose(self, terms: Tensor, weights: Sequence[Tensor]) -> Tensor:
        return product(terms.relu_(), *weights).relu_()

    def compose_backward(
        self, terms: Tensor, weights: Sequence[Tensor], composed: Tensor, gradient: Tensor
    ) -> Sequence[Tensor]:
        hidden = terms.relu_()
        relu_backward(gradient, composed, out=gradient)
        d_terms = product(gradient, weights[0].T)
        relu_backward(d_terms, hidden, out=d_terms)
        return d_terms, product(gradient.T, hidden.T), gradient.sum(0)


class TreeLSTM(Cell):
    """A binary TreeLSTM. Its terms are the five gates, and then the first c and the second c."""

    parts, gates, leaf_gates = 2, 5, 3

    def __init__(self, size: int, forget_bias: float) -> None:
        super().__init__(size)
        self.forget_bias = forget_bias

    def leaf(self, projected: Tensor) -> Tensor:
        candidate, input_gate, output_gate = (projected + self.first.bias[: 3 * self.size]).chunk(
            3, -1
        )
        c = input_gate.sigmoid() * candidate.tanh()
        return torch.cat([output_gate.sigmoid() * c.tanh(), c], -1)

    def as_first(self, states: Tensor) -> tuple[Tensor, Tensor]:
        h, c = states.chunk(2, -1)
        return torch.cat([self.first(h), c, torch.zeros_like(c)], -1), self.bilinear(h)

    def as_second(self, states: Tensor) -> tuple[Tensor, Tensor]:
        h, c = states.chunk(2, -1)
        return torch.cat([self.second(h), torch.zeros_like(c), c], -1), h

    def compose(self, terms: Tensor, weights: Sequence[Tensor]) -> Tensor:
        candidate, input_gate, output_gate, forget_1, forget_2, first, second = self._activate(
            terms
        )
        c = (input_gate * candidate).addcmul_(forget_1, first).addcmul_(forget_2, second)
        return torch.cat([c.tanh().mul_(output_gate), c], -1)

    def compose_backward(
        self, terms: Tensor, weights: Sequence[Tensor], composed: Tensor, gradient: Tensor
    ) -> Sequence[Tensor]:
        candidate, input_gate, output_gate, forget_1, forget_2, first, second = self._activate(
            terms
        )
        tanh_c = composed[:, self.size :].tanh()
        d_h, d_c = gradient.chunk(2, -1)
        d_tanh_c = d_h * output_gate
        d_c += tanh_backward(d_tanh_c, tanh_c, out=d_tanh_c)
        # Each gradient takes the place of its term, so these are computed before any is written.
        d_candidate, d_input = d_c * input_gate, d_c * candidate
        d_forget_1, d_forget_2 = d_c * first, d_c * second
        torch.mul(d_c, forget_1, out=first)
        torch.mul(d_c, forget_2, out=second)
        tanh_backward(d_candidate, candidate, out=candidate)
        sigmoid_backward(d_input, input_gate, out=input_gate)
        sigmoid_backward(d_h * tanh_c, output_gate, out=output_gate)
        sigmoid_backward(d_forget_1, forget_1, out=forget_1)
        sigmoid_backward(d_forget_2, forget_2, out=forget_2)
        return [terms]

    def _activate(self, terms: Tensor) -> Sequence[Tensor]:
        size = self.size
        terms[:, :size].tanh_()
        terms[:, 3 * size : 5 * size] += self.forget_bias
        terms[:, size : 5 * size].sigmoid_()
        return terms.chunk(7, -1)
