"""Gradients through activations, by the fused kernels that autograd itself uses.

Each takes the gradient of the activation's output, and that output. `out` may be the gradient.
"""

import torch
from torch import Tensor


def through_relu(gradient: Tensor, output: Tensor, *, out: Tensor) -> Tensor:
    torch.ops.aten.threshold_backward(gradient, output, 0, grad_input=out)
    return out


def through_tanh(gradient: Tensor, output: Tensor, *, out: Tensor) -> Tensor:
    torch.ops.aten.tanh_backward(gradient, output, grad_input=out)
    return out


def through_sigmoid(gradient: Tensor, output: Tensor, *, out: Tensor) -> Tensor:
    torch.ops.aten.sigmoid_backward(gradient, output, grad_input=out)
    return out
