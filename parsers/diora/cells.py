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
    through_relu,
    through_sigmoid,
    through_tanh,
)
from treebench.parsers.shared.neural.kernels.products import linear, product


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


class Cell(nn.Module, ABC):
    """The first of a pair is a left child or a sibling, the second a right child or a parent."""

    parts: ClassVar[int]
    """Vectors in a state."""
    gates: ClassVar[int]
    """Vectors in the linear map of a pair."""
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
        through_relu(gradient, composed, out=gradient)
        of_terms = product(gradient, weights[0].T)
        through_relu(of_terms, hidden, out=of_terms)
        return of_terms, product(gradient.T, hidden.T), gradient.sum(0)


class TreeLSTM(Cell):
    """Its terms are the five gates, and then a place each for the first c and the second c."""

    parts, gates, leaf_gates = 2, 5, 3

    def __init__(self, size: int, forget_bias: float) -> None:
        super().__init__(size)
        self.forget_bias = forget_bias

    def leaf(self, projected: Tensor) -> Tensor:
        update, write, read = (projected + self.first.bias[: 3 * self.size]).chunk(3, -1)
        c = write.sigmoid() * update.tanh()
        return torch.cat([read.sigmoid() * c.tanh(), c], -1)

    def as_first(self, states: Tensor) -> tuple[Tensor, Tensor]:
        h, c = states.chunk(2, -1)
        return torch.cat([self.first(h), c, torch.zeros_like(c)], -1), self.bilinear(h)

    def as_second(self, states: Tensor) -> tuple[Tensor, Tensor]:
        h, c = states.chunk(2, -1)
        return torch.cat([self.second(h), torch.zeros_like(c), c], -1), h

    def compose(self, terms: Tensor, weights: Sequence[Tensor]) -> Tensor:
        update, write, read, keep_first, keep_second, first, second = self._activate(terms)
        c = (write * update).addcmul_(keep_first, first).addcmul_(keep_second, second)
        return torch.cat([c.tanh().mul_(read), c], -1)

    def compose_backward(
        self, terms: Tensor, weights: Sequence[Tensor], composed: Tensor, gradient: Tensor
    ) -> Sequence[Tensor]:
        update, write, read, keep_first, keep_second, first, second = self._activate(terms)
        squashed = composed[:, self.size :].tanh()
        of_h, of_c = gradient.chunk(2, -1)
        of_squashed = of_h * read
        of_c += through_tanh(of_squashed, squashed, out=of_squashed)
        # Each gradient takes the place of its term, so these are computed before any is written.
        of_update, of_write = of_c * write, of_c * update
        of_keep_first, of_keep_second = of_c * first, of_c * second
        torch.mul(of_c, keep_first, out=first)
        torch.mul(of_c, keep_second, out=second)
        through_tanh(of_update, update, out=update)
        through_sigmoid(of_write, write, out=write)
        through_sigmoid(of_h * squashed, read, out=read)
        through_sigmoid(of_keep_first, keep_first, out=keep_first)
        through_sigmoid(of_keep_second, keep_second, out=keep_second)
        return [terms]

    def _activate(self, terms: Tensor) -> Sequence[Tensor]:
        size = self.size
        terms[:, :size].tanh_()
        terms[:, 3 * size : 5 * size] += self.forget_bias
        terms[:, size : 5 * size].sigmoid_()
        return terms.chunk(7, -1)
