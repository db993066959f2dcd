"""Matrix products by the fastest route. They are most of any neural model's training time."""

from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from treebench.parsers.shared.neural.kernels.autograd import Function

_CPU_INFO = Path("/proc/cpuinfo")


def product_type(weight: Tensor) -> torch.dtype:
    """The type in which products with this weight are to be taken."""
    device = weight.device.type
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else weight.dtype


def product(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    """`left @ right.T + bias`, from [m, k] and [n, k] to [m, n], outside autograd."""
    if left.is_cpu and left.dtype == torch.float32 and _prefers_onednn():
        # Without AVX-512, oneDNN is slower than MKL wherever an operand is transposed.
        is_plain = left.is_contiguous() and right.is_contiguous()
        if is_plain or torch.backends.cpu.get_cpu_capability() == "AVX512":
            return _onednn_product(left, right, bias)
    return torch.nn.functional.linear(left, right, bias)


def matmul(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right` for batches of matrices whose inner size may be 1.

    On a GPU, torch 2.13 sends such a product to Triton, which needs a C compiler on the node.
    """
    return left * right if left.shape[-1] == 1 else left @ right


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`torch.nn.functional.linear`, with `product` in both passes."""
    dtype = product_type(weight)
    rows = inputs.flatten(end_dim=-2).to(dtype)
    result: Tensor = _Linear.apply(rows, weight.to(dtype), None if bias is None else bias.to(dtype))
    return result.view(*inputs.shape[:-1], len(weight))


@cache
def _prefers_onednn() -> bool:
    """Whether this is an AMD processor, on which oneDNN is faster than torch's usual MKL."""
    if not (_CPU_INFO.exists() and b"AuthenticAMD" in _CPU_INFO.read_bytes()):
        return False
    # The way to oneDNN is private to torch, so it is taken only if it still works.
    matrix = torch.arange(6, dtype=torch.float32, device="cpu").view(2, 3)
    try:
        return _onednn_product(matrix, matrix, matrix[0, :2]).tolist() == [[5, 15], [14, 51]]
    except (AttributeError, RuntimeError, TypeError):
        return False


def _onednn_product(left: Tensor, right: Tensor, bias: Tensor | None) -> Tensor:
    # Given a slice of a matrix, oneDNN silently takes a path that is hundreds of times slower.
    right = right if right.T.is_contiguous() else right.contiguous()
    result: Tensor = torch.ops.mkldnn._linear_pointwise(left, right, bias, "none", [], "")
    return result


class _Linear(Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        return product(inputs, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weight = ctx.saved_tensors
        for_inputs, for_weight, for_bias = ctx.needs_input_grad
        return (
            product(gradient, weight.T) if for_inputs else None,
            product(gradient.T, inputs.T) if for_weight else None,
            gradient.sum(0) if for_bias else None,
        )
