"""Gated attention: a slot's weight is gate × exp(score − top score), over their sum + 1e-8."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from treebench.parsers.shared.neural.kernels.products import matmul

_LOG_EPSILON = math.log(1e-8)


def gated_softmax(scores: Tensor, log_gates: Tensor) -> Tensor:
    """The weights [..., slot]. The 1e-8 is one more slot, which takes all if every gate is shut."""
    spare = scores.amax(-1, keepdim=True) + _LOG_EPSILON
    return torch.cat([scores + log_gates, spare], -1).softmax(-1)[..., :-1]


class _Step(NamedTuple):
    """What the attention of one time step saves for the backward pass."""

    key: Tensor
    """[sentence, unit]"""
    scores: Tensor
    """[sentence, slot]"""
    weights: Tensor
    """[sentence, slot]"""


class MemoryAttention:
    """A reading layer's attention over its own past, one time after another, outside autograd.

    Row t + 1 of `memory` [sentence, row, (h, c)] is the state of time t, and row 0 is zero.
    The slots of `log_gates` [time, sentence, slot] run from the oldest to the newest.
    """

    def __init__(self, memory: Tensor, log_gates: Tensor) -> None:
        self.memory, self.log_gates = memory, log_gates
        self.size = memory.shape[-1] // 2
        self.steps: list[_Step] = []

    def forward(self, time: int, key: Tensor) -> Tensor:
        """[sentence, (h, c)]: the earlier states, weighted by how well their h suits the key."""
        rows, slots = self._reach(time)
        past = self.memory[:, rows]
        scores = (key[:, None] @ past[..., : self.size].mT)[:, 0]
        weights = gated_softmax(scores, self.log_gates[time, :, slots])
        self.steps.append(_Step(key, scores, weights))
        return matmul(weights[:, None], past)[:, 0]

    def backward(
        self, time: int, d_summary: Tensor, d_memory: Tensor, d_log_gates: Tensor
    ) -> Tensor:
        """Return the key's gradient, and write those of the memory and the gates in place."""
        key, scores, weights = self.steps[time]
        rows, slots = self._reach(time)
        past, d_past = self.memory[:, rows], d_memory[:, rows]

        weighted = (d_summary[:, None] @ past.mT)[:, 0].mul_(weights)
        d_logits = d_log_gates[time, :, slots]
        torch.addcmul(weighted, weights, weighted.sum(1, keepdim=True), value=-1, out=d_logits)
        # A softmax's gradients sum to 0, which gives the spare slot's. It goes to the top score.
        d_spare = d_logits.sum(1, keepdim=True).neg_()
        d_scores = d_logits.scatter_add(1, scores.argmax(1, keepdim=True), d_spare)

        d_past.addcmul_(weights[..., None], d_summary[:, None])
        d_past[..., : self.size].addcmul_(d_scores[..., None], key[:, None])
        return matmul(d_scores[:, None], past[..., : self.size])[:, 0]

    def _reach(self, time: int) -> tuple[slice, slice]:
        """The rows of the memory that this time can see, and their slots."""
        count = min(time + 1, self.log_gates.shape[-1])
        return slice(time + 1 - count, time + 1), slice(-count, None)
