"""The softmax over words: what takes most time after the matrix products."""

from typing import Any

import torch
from torch import Tensor

from treebench.parsers.neural.autograd import Function

_ROWS_IN_CACHE = 16


def chosen_log_softmax(logits: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    """`logits.log_softmax(1)[rows, columns]` in at least float32, without the whole of it."""
    result: Tensor = _ChosenLogSoftmax.apply(logits, rows.flatten(), columns.flatten())
    return result.view_as(rows)


class _ChosenLogSoftmax(Function):
    @staticmethod
    def forward(ctx: Any, logits: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
        dtype = torch.promote_types(logits.dtype, torch.float32)
        ctx.size = _ROWS_IN_CACHE if logits.is_cpu else len(logits)
        log_totals = torch.cat(
            [
                # Through any one column, as torch's logsumexp is much slower than this.
                part[:, 0] - part.log_softmax(1, dtype=dtype)[:, 0]
                for part in logits.split(ctx.size)
            ]
        )
        chosen = logits[rows, columns] - log_totals[rows]
        ctx.save_for_backward(logits, rows, columns)
        return chosen

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        logits, rows, columns = ctx.saved_tensors
        weights = gradient.new_zeros(len(logits)).index_add_(0, rows, -gradient)[:, None]
        result = torch.empty_like(logits)
        for start in range(0, len(logits), ctx.size):
            part = slice(start, start + ctx.size)
            result[part] = logits[part].softmax(1, dtype=gradient.dtype).mul_(weights[part])
        result.view(-1).index_add_(0, rows * logits.shape[1] + columns, gradient.to(result.dtype))
        return result, None, None
