"""The loss of a softmax over the vocabulary, without ever holding all of its logits."""

from typing import Any

import torch
from torch import Tensor

from treebench.parsers.neural.autograd import Function
from treebench.parsers.neural.products import product, product_type

_LOGITS_AT_ONCE = {"cpu": 1 << 22, "cuda": 1 << 27}


def word_loss(features: Tensor, weight: Tensor, bias: Tensor, targets: Tensor) -> Tensor:
    """The summed cross-entropy of targets [token], given features [token, feature]."""
    with_gradient, dtype = torch.is_grad_enabled(), product_type(weight)
    with torch.autocast(features.device.type, enabled=False):
        loss: Tensor = _WordLoss.apply(features, weight, bias, targets, dtype, with_gradient)
    return loss


class _WordLoss(Function):
    """Each chunk's gradient is taken at once, while its logits are still in cache."""

    @staticmethod
    def forward(
        ctx: Any,
        features: Tensor,
        weight: Tensor,
        bias: Tensor,
        targets: Tensor,
        dtype: torch.dtype,
        with_gradient: bool,
    ) -> Tensor:
        fast_weight, fast_bias = weight.to(dtype), bias.to(dtype)
        rows = max(1, _LOGITS_AT_ONCE[features.device.type] // len(weight))
        loss = weight.new_zeros(())
        d_features, d_weight, d_bias = [], weight.new_zeros(weight.T.shape), torch.zeros_like(bias)
        for chunk, wanted in zip(
            features.to(dtype).split(rows), targets[:, None].split(rows), strict=True
        ):
            logits = product(chunk, fast_weight, fast_bias)
            probabilities = torch.softmax(logits, 1)
            # From the likeliest word, whose probability cannot have underflowed.
            log_total = logits.amax(1).to(loss.dtype) - probabilities.amax(1).to(loss.dtype).log()
            loss += (log_total - logits.gather(1, wanted)[:, 0]).sum()
            if with_gradient:
                d_logits = probabilities.scatter_add_(1, wanted, logits.new_full(wanted.shape, -1))
                d_features.append(product(d_logits, fast_weight.T))
                d_weight += product(chunk.T, d_logits.T)
                d_bias += d_logits.sum(0)
        if with_gradient:
            ctx.save_for_backward(torch.cat(d_features).to(features.dtype), d_weight.T, d_bias)
        return loss

    @staticmethod
    def backward(ctx: Any, d_loss: Tensor) -> tuple[Tensor | None, ...]:
        return *(gradient * d_loss for gradient in ctx.saved_tensors), None, None, None
