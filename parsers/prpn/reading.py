"""The reading network: an LSTM whose previous state is found by gated attention over its past.

At each time a key is made from the input and the last h. The key picks a blend of earlier states
(`attention.py`), from which the cell makes the next state (`cell.py`).

The backward pass is written out. Autograd would copy the memory at every time, and add up a weight
gradient for each time, where one product over all times will do.
"""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn.functional import layer_norm

from treebench.parsers.prpn.attention import MemoryAttention
from treebench.parsers.prpn.cell import NORM_EPSILON, CellWeights, LSTMCell
from treebench.parsers.shared.neural.kernels.autograd import Function
from treebench.parsers.shared.neural.kernels.dropout import drop, dropout_mask
from treebench.parsers.shared.neural.kernels.products import linear, product, product_type


class Inputs(NamedTuple):
    """The recurrence's differentiable inputs beside the cell's weights, or their gradients."""

    drive: Tensor
    """[time, sentence, 4 × unit]: the input's share of the cell's gates."""
    keys: Tensor
    """[time, sentence, unit]: its share of the key, already times `Masks.key`."""
    key_weight: Tensor
    """The weight that maps the last h to its share of the key."""
    log_gates: Tensor
    """[time, sentence, slot], from the oldest slot to the newest."""


class Masks(NamedTuple):
    """Dropout within the recurrence."""

    key_input: Tensor
    """[time, sentence, unit]"""
    key: Tensor
    """[time, sentence, unit], with the attention's factor 1/√units."""
    recurrent: Tensor
    """[unit]"""


class ReadingLayer(nn.Module):
    def __init__(self, inputs: int, hidden: int, dropouts: tuple[float, float, float]) -> None:
        """`dropouts` are the rates on the input, around the key, and on the recurrent state."""
        super().__init__()
        self.input_dropout, self.key_dropout, self.recurrent_dropout = dropouts
        self.key = nn.Linear(inputs + hidden, hidden)
        self.from_input = nn.Linear(inputs, 4 * hidden)
        self.from_state = nn.Linear(hidden, 4 * hidden)
        self.input_norm = nn.LayerNorm(4 * hidden)
        self.state_norm = nn.LayerNorm(4 * hidden)
        self.cell_norm = nn.LayerNorm(hidden)

    def forward(self, inputs: Tensor, log_gates: Tensor) -> Tensor:
        """From [time, sentence, feature] and [time, sentence, slot], the h of each time."""
        hidden, low = self.key.out_features, product_type(self.key.weight)
        for_input, for_state = self.key.weight.split([inputs.shape[-1], hidden], 1)
        keys = linear(drop(inputs, self.key_dropout, self.training), for_input, self.key.bias)
        keys, drive = keys.to(inputs.dtype), self._drive(inputs)
        masks = Masks(
            key_input=dropout_mask(keys, self.key_dropout, self.training),
            key=dropout_mask(keys, self.key_dropout, self.training) / math.sqrt(hidden),
            recurrent=dropout_mask(keys[0, 0], self.recurrent_dropout, self.training),
        )
        weights = CellWeights(
            weight=self.from_state.weight.to(low),
            bias=self.from_state.bias.to(low),
            gate_gain=_gain(self.state_norm),
            cell_gain=_gain(self.cell_norm),
            cell_bias=self.cell_norm.bias,
        )
        key_weight = for_state.to(low).contiguous()
        return read(Inputs(drive, keys * masks.key, key_weight, log_gates.flip(-1)), weights, masks)

    def _drive(self, inputs: Tensor) -> Tensor:
        dropped = drop(inputs, self.input_dropout, self.training)
        drive = linear(dropped, self.from_input.weight, self.from_input.bias).to(inputs.dtype)
        # The two norms' outputs are added, so this one can carry both biases.
        bias = self.input_norm.bias + self.state_norm.bias
        return layer_norm(drive, bias.shape, _gain(self.input_norm), bias, NORM_EPSILON)


def _gain(norm: nn.LayerNorm) -> Tensor:
    """A layer norm's gain, rescaled: PRPN uses the sample deviation, and torch the population's."""
    size = len(norm.weight)
    return norm.weight * math.sqrt((size - 1) / size)


def read(inputs: Inputs, weights: CellWeights, masks: Masks) -> Tensor:
    """[time, sentence, unit]: the h of each time."""
    with torch.autocast(inputs.drive.device.type, enabled=False):
        states: Tensor = _Reading.apply(_Recurrence(inputs, weights, masks), *inputs, *weights)
    return states


class _Recurrence:
    """One pass over a batch. Row t + 1 of the memory [sentence, row, (h, c)] is time t."""

    def __init__(self, inputs: Inputs, weights: CellWeights, masks: Masks) -> None:
        self.inputs, self.masks = inputs, masks
        self.times, sentences, self.size = inputs.keys.shape
        self.memory = inputs.keys.new_zeros(sentences, self.times + 1, 2 * self.size)
        self.key_inputs = torch.empty_like(inputs.keys, dtype=inputs.key_weight.dtype)
        self.attention = MemoryAttention(self.memory, inputs.log_gates)
        self.cell = LSTMCell(inputs.drive, weights, masks.recurrent)

    def forward(self) -> Tensor:
        inputs, masks, h = self.inputs, self.masks, self.memory[..., : self.size]
        for time in range(self.times):
            torch.mul(h[:, time], masks.key_input[time], out=self.key_inputs[time])
            from_state = product(self.key_inputs[time], inputs.key_weight)
            key = torch.addcmul(inputs.keys[time], from_state, masks.key[time])
            self.cell.forward(time, self.attention.forward(time, key), self.memory[:, time + 1])
        return h[:, 1:].transpose(0, 1).clone(memory_format=torch.contiguous_format)

    def backward(self, d_states: Tensor) -> tuple[Inputs, CellWeights]:
        inputs, masks = self.inputs, self.masks
        d_memory, d_log_gates = torch.zeros_like(self.memory), torch.zeros_like(inputs.log_gates)
        d_h = d_memory[..., : self.size]
        d_h[:, 1:] = d_states.transpose(0, 1)
        d_keys, d_from_state = [], torch.empty_like(self.key_inputs)
        self.cell.start_backward()
        for time in reversed(range(self.times)):
            d_summary = self.cell.backward(time, d_memory[:, time + 1])
            d_keys.append(self.attention.backward(time, d_summary, d_memory, d_log_gates))
            torch.mul(d_keys[-1], masks.key[time], out=d_from_state[time])
            d_key_input = product(d_from_state[time], inputs.key_weight.T)
            d_h[:, time].addcmul_(d_key_input, masks.key_input[time])
        d_inputs = Inputs(
            drive=self.cell.d_drive.flatten(2),
            keys=torch.stack(d_keys[::-1]),
            key_weight=product(d_from_state.flatten(0, 1).T, self.key_inputs.flatten(0, 1).T),
            log_gates=d_log_gates,
        )
        return d_inputs, self.cell.weight_gradients()


class _Reading(Function):
    """Autograd sees only tensors that are arguments, so the recurrence's are listed after it."""

    @staticmethod
    def forward(ctx: Any, recurrence: _Recurrence, *_: Tensor) -> Tensor:
        ctx.recurrence = recurrence
        return recurrence.forward()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_states: Tensor) -> tuple[Tensor | None, ...]:
        d_inputs, d_weights = ctx.recurrence.backward(d_states)
        del ctx.recurrence  # Free its memory now, and not when the loss is freed.
        return None, *d_inputs, *d_weights
