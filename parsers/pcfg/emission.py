"""The softmax over the vocabulary, which is most of the work of a training step."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from treebench.parsers.neural.autograd import Function
from treebench.parsers.neural.products import product, product_type


def word_log_probabilities(hidden: Tensor, output: nn.Linear, words: Tensor) -> Tensor:
    """log softmax(output(hidden)) of these words alone, as [grammar, word, preterminal].

    `hidden` is [grammar, preterminal, feature] and `words` is [grammar, word]. Under autocast
    the products are in low precision, and the result is not.
    """
    hidden = hidden.to(product_type(output.weight))
    with torch.autocast(hidden.device.type, enabled=False):
        result: Tensor = _Emission.apply(hidden, output.weight, output.bias, words)
        return result


class _Emission(Function):
    """The gradient of the logits is a few ones minus the softmax, so it is never built.

    The softmax goes straight into the two products, and the ones are added to their results.
    """

    @staticmethod
    def forward(
        context: Any, hidden: Tensor, weight: Tensor, bias: Tensor, words: Tensor
    ) -> Tensor:
        low_weight = weight.to(hidden.dtype)
        logits = product(hidden.flatten(0, 1), low_weight, bias.to(hidden.dtype))
        logits = logits.view(*hidden.shape[:2], -1)
        softmax = logits.softmax(2)
        # The likeliest word gives away the normaliser, without a second pass of exponentials.
        normaliser = logits.amax(2).to(weight.dtype) - softmax.amax(2).to(weight.dtype).log()
        chosen = logits.mT.gather(1, words[:, :, None].expand(-1, -1, hidden.shape[1]))
        context.save_for_backward(hidden, low_weight, softmax, words)
        return chosen - normaliser[:, None]

    @staticmethod
    @once_differentiable
    def backward(context: Any, counts: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        hidden, weight, softmax, words = context.saved_tensors
        low, full = hidden.dtype, counts.dtype
        totals = -counts.sum(1)[:, :, None]  # [grammar, preterminal, 1]
        softmax = softmax.flatten(0, 1)
        d_hidden = counts.mT @ weight[words].to(full)
        d_hidden += totals * product(softmax, weight.T).view_as(hidden)
        words = words.flatten()
        d_weight = product(softmax.T, (totals * hidden).flatten(0, 1).to(low).T).to(full)
        d_weight.index_add_(0, words, (counts @ hidden.to(full)).flatten(0, 1))
        d_bias = (totals.flatten().to(low) @ softmax).to(full)
        d_bias.index_add_(0, words, counts.sum(2).flatten())
        return d_hidden, d_weight, d_bias, None
