"""The softmax over the vocabulary, of which a model needs only a few words."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from treebench.parsers.shared.neural.kernels.autograd import Function
from treebench.parsers.shared.neural.kernels.products import matmul, product, product_type

# A CPU gains from logits that stay in its cache, and a GPU from few launches.
_LOGITS_AT_ONCE = {"cpu": 1 << 22, "cuda": 1 << 27}


def word_log_probabilities(
    features: Tensor, weight: Tensor, bias: Tensor | None, words: Tensor
) -> Tensor:
    """log softmax(weight · features + bias) of these words alone, as [group, word, row].

    `features` is [group, row, feature] and `words` is [group, word]: each of a group's rows
    scores each of its words. In a PCFG, a group is a grammar and a row is a preterminal. Under
    autocast the products are in low precision, and the result is not.
    """
    features = features.to(product_type(weight))
    with torch.autocast(features.device.type, enabled=False):
        result: Tensor = _Softmax.apply(features, weight, bias, words, torch.is_grad_enabled())
    return result


def target_log_probabilities(
    features: Tensor, weight: Tensor, bias: Tensor | None, targets: Tensor
) -> Tensor:
    """A language model's log probabilities [token], from features [token, feature] and targets."""
    return word_log_probabilities(features[:, None], weight, bias, targets[:, None]).flatten()


class _Softmax(Function):
    """The gradient of the logits is a few ones minus the softmax, so it is never built.

    The softmax goes straight into the two products, and the ones are added to their results.
    """

    @staticmethod
    def forward(
        ctx: Any,
        features: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        words: Tensor,
        is_learning: bool,
    ) -> Tensor:
        groups, rows, _ = features.shape
        low, full = features.dtype, weight.dtype
        weight, bias = weight.to(low), None if bias is None else bias.to(low)
        at_once = max(1, _LOGITS_AT_ONCE[features.device.type] // (rows * len(weight)))
        softmax = features.new_empty(groups, rows, len(weight)) if is_learning else None
        results = []
        for start in range(0, groups, at_once):
            part = slice(start, start + at_once)
            logits = product(features[part].flatten(0, 1), weight, bias).unflatten(0, (-1, rows))
            probabilities = torch.softmax(logits, 2, out=None if softmax is None else softmax[part])
            # The greatest logit and probability give the normaliser, without more exponentials.
            normaliser = logits.amax(2).to(full) - probabilities.amax(2).to(full).log()
            chosen = logits.mT.gather(1, words[part, :, None].expand(-1, -1, rows))
            results.append(chosen - normaliser[:, None])
        ctx.save_for_backward(features, weight, softmax, words)
        return torch.cat(results)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_output: Tensor) -> tuple[Tensor | None, ...]:
        features, weight, softmax, words = ctx.saved_tensors
        low, full = features.dtype, d_output.dtype
        totals = -d_output.sum(1)[:, :, None]  # [group, row, 1]
        softmax = softmax.flatten(0, 1)

        d_features = matmul(d_output.mT, torch.embedding(weight, words).to(full))
        d_features.addcmul_(totals, product(softmax, weight.T).view_as(features))
        d_weight = product(softmax.T, (totals * features).flatten(0, 1).to(low).T).to(full)
        d_weight.index_add_(0, words.flatten(), matmul(d_output, features.to(full)).flatten(0, 1))
        d_bias = None
        if ctx.needs_input_grad[2]:
            d_bias = (totals.flatten().to(low) @ softmax).to(full)
            d_bias.index_add_(0, words.flatten(), d_output.sum(2).flatten())
        return d_features, d_weight, d_bias, None, None
