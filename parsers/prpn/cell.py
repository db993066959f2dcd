"""The reading network's LSTM cell, with layer norms, one time after another, outside autograd.

    (i, f, g, o) = drive + norm(weight · h + bias)
    new c = σ(f) × c + σ(i) × tanh(g)
    new h = σ(o) × tanh(norm(new c))

`drive` is the input's share, which is known for all times beforehand.
"""

from typing import NamedTuple, cast

import torch
from torch import Tensor

from treebench.parsers.shared.neural.kernels.activation_gradients import (
    sigmoid_backward,
    tanh_backward,
)
from treebench.parsers.shared.neural.kernels.products import product

NORM_EPSILON = 1e-12


class CellWeights(NamedTuple):
    """The cell's weights, or their gradients. The first two have the products' precision."""

    weight: Tensor
    bias: Tensor
    gate_gain: Tensor
    cell_gain: Tensor
    cell_bias: Tensor


class _Norm:
    """A layer norm that is applied once at each time."""

    def __init__(self, gain: Tensor, bias: Tensor | None) -> None:
        self.gain, self.bias = gain, bias
        self.seen: list[tuple[Tensor, Tensor, Tensor]] = []
        self.d_gains: list[Tensor] = []
        self.d_biases: list[Tensor] = []

    def forward(self, inputs: Tensor) -> Tensor:
        outputs, mean, scale = torch.native_layer_norm(
            inputs, self.gain.shape, self.gain, self.bias, NORM_EPSILON
        )
        self.seen.append((inputs, mean, scale))
        return outputs

    def backward(self, time: int, d_outputs: Tensor) -> Tensor:
        inputs, mean, scale = self.seen[time]
        wanted = [True, True, self.bias is not None]
        d_inputs, d_gain, d_bias = torch.ops.aten.native_layer_norm_backward(
            d_outputs, inputs, self.gain.shape, mean, scale, self.gain, self.bias, wanted
        )
        self.d_gains.append(d_gain)
        self.d_biases.append(d_bias)
        return cast(Tensor, d_inputs)


class LSTMCell:
    """Call `forward` for each time, `start_backward`, and `backward` from the last time down."""

    def __init__(self, drive: Tensor, weights: CellWeights, recurrent_mask: Tensor) -> None:
        """`drive` is [time, sentence, 4 × unit], and the dropout mask on h is [unit]."""
        self.drive, self.weights, self.recurrent_mask = drive, weights, recurrent_mask
        self.gate_norm = _Norm(weights.gate_gain, None)
        self.cell_norm = _Norm(weights.cell_gain, weights.cell_bias)
        self.gates = torch.empty_like(drive).unflatten(-1, (4, -1))
        """[time, sentence, gate, unit], after their activations."""
        self.old_h = torch.empty_like(self.gates[:, :, 0], dtype=weights.weight.dtype)
        self.old_c: list[Tensor] = []
        self.tanh_c = torch.empty_like(self.gates[:, :, 0])
        """[time, sentence, unit]: tanh(norm(new c))."""

    def forward(self, time: int, old_state: Tensor, new_state: Tensor) -> None:
        """Fill the new state from the old. Both are [sentence, (h, c)]."""
        (old_h, old_c), (new_h, new_c) = old_state.chunk(2, 1), new_state.chunk(2, 1)
        self.old_c.append(old_c)
        torch.mul(old_h, self.recurrent_mask, out=self.old_h[time])
        from_state = product(self.old_h[time], self.weights.weight, self.weights.bias)
        from_state = self.gate_norm.forward(from_state.to(old_c.dtype))
        gates = self.gates[time]
        torch.add(self.drive[time], from_state, out=gates.flatten(1))
        input_gate, forget_gate = gates[:, :2].sigmoid_().unbind(1)
        candidate, output_gate = gates[:, 2].tanh_(), gates[:, 3].sigmoid_()
        cell = (forget_gate * old_c).addcmul_(input_gate, candidate)
        new_c.copy_(cell)
        torch.tanh(self.cell_norm.forward(cell), out=self.tanh_c[time])
        torch.mul(output_gate, self.tanh_c[time], out=new_h)

    def start_backward(self) -> None:
        """Compute, for all times at once, the derivatives that do not depend on later times."""
        input_gate, forget_gate, candidate, output_gate = self.gates.unbind(2)
        self.dh_dnorm = tanh_backward(output_gate, self.tanh_c, out=torch.empty_like(output_gate))
        self.d_drive = torch.empty_like(self.gates)
        """The derivative of the new c or h for each gate, until `backward` makes it a gradient."""
        sigmoid_backward(candidate, input_gate, out=self.d_drive[:, :, 0])
        sigmoid_backward(torch.stack(self.old_c), forget_gate, out=self.d_drive[:, :, 1])
        tanh_backward(input_gate, candidate, out=self.d_drive[:, :, 2])
        sigmoid_backward(self.tanh_c, output_gate, out=self.d_drive[:, :, 3])
        self.d_products: list[Tensor] = []

    def backward(self, time: int, d_new_state: Tensor) -> Tensor:
        """The old state's gradient, from the new one's."""
        d_h, d_c = d_new_state.chunk(2, 1)
        d_c = self.cell_norm.backward(time, d_h * self.dh_dnorm[time]).add_(d_c)
        d_gates = self.d_drive[time]
        d_gates[:, :3].mul_(d_c[:, None])
        d_gates[:, 3].mul_(d_h)
        weight = self.weights.weight
        self.d_products.append(self.gate_norm.backward(time, d_gates.flatten(1)).to(weight.dtype))

        d_old_state = torch.empty_like(d_new_state)
        d_old_h, d_old_c = d_old_state.chunk(2, 1)
        torch.mul(product(self.d_products[-1], weight.T), self.recurrent_mask, out=d_old_h)
        torch.mul(d_c, self.gates[time, :, 1], out=d_old_c)
        return d_old_state

    def weight_gradients(self) -> CellWeights:
        d_products = torch.cat(self.d_products[::-1])
        return CellWeights(
            weight=product(d_products.T, self.old_h.flatten(0, 1).T),
            bias=d_products.sum(0),
            gate_gain=torch.stack(self.gate_norm.d_gains).sum(0),
            cell_gain=torch.stack(self.cell_norm.d_gains).sum(0),
            cell_bias=torch.stack(self.cell_norm.d_biases).sum(0),
        )
