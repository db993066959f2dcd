"""Gradients through activations, by the fused kernels that autograd itself uses.

Each takes the gradient of the activation's output, and that output. `out` may be the gradient.
"""

import torch
from torch import Tensor


def relu_backward(gradient: Tensor, output: Tensor, *, out: Tensor) -> Tensor:
    torch.ops.aten.threshold_backward(gradient, output, 0, grad_input=out)
    return out


def tanh_backward(gradient: Tensor, output: Tensor, *, out: Tensor) -> Tensor:
    torch.ops.aten.tanh_backward(gradient, output, grad_input=out)
    return out


def sigmoid_backward(gradient: Tensor, output: Tensor, *, out: Tensor) -> Tensor:
    torch.ops.aten.sigmoid_backward(gradient, output, grad_input=out)
    return out
