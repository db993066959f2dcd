"""Dropout. Drawing random numbers is slow on a CPU, so each one of 64 bits serves four units."""

import torch
from torch import Tensor, nn


def dropout_mask(like: Tensor, rate: float, is_training: bool) -> Tensor:
    """Factors with mean 1 that are 0 with probability `rate`, rounded to 1 in 65,536."""
    if not (is_training and rate):
        return like.new_ones(()).expand_as(like)
    bits = like.new_empty((like.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
    draws = bits.view(torch.int16)[: like.numel()].view(like.shape)
    threshold = min(round(rate * 2**16), 2**16 - 1)
    return (draws >= threshold - 2**15).to(like.dtype).mul_(2**16 / (2**16 - threshold))


def drop(values: Tensor, rate: float, is_training: bool) -> Tensor:
    return values * dropout_mask(values, rate, is_training) if is_training and rate else values


class Dropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        return drop(input, self.p, self.training) if input.is_cpu else super().forward(input)
