"""The reading network: an LSTM whose previous state is found by gated attention over its past.

The recurrence has a written-out backward pass. Autograd would copy the memory at every step, and
add up a weight gradient for each step, where one product over all steps will do.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm

from treebench.parsers.neural.autograd import Function
from treebench.parsers.neural.dropout import drop, dropout_mask
from treebench.parsers.neural.products import linear, product, product_type

ATTENTION_EPSILON = 1e-8
_NORM_EPSILON = 1e-12


def _gain(norm: nn.LayerNorm) -> Tensor:
    """PRPN divides by the sample standard deviation, torch by the population's."""
    size = len(norm.weight)
    return norm.weight * math.sqrt((size - 1) / size)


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

    def forward(self, inputs: Tensor, gates: Tensor) -> Tensor:
        """inputs [time, sentence, feature] and gates [time, sentence, slot], to h at each time."""
        size, training = inputs.shape[-1], self.training
        dtype = inputs.dtype
        keys = linear(
            drop(inputs, self.key_dropout, training), self.key.weight[:, :size], self.key.bias
        )
        keys = keys.to(dtype)
        drive = linear(
            drop(inputs, self.input_dropout, training), self.from_input.weight, self.from_input.bias
        )
        shift = self.input_norm.bias + self.state_norm.bias
        drive = layer_norm(
            drive.to(dtype), shift.shape, _gain(self.input_norm), shift, _NORM_EPSILON
        )
        fast = product_type(self.key.weight)
        with torch.autocast(inputs.device.type, enabled=False):
            states: Tensor = Recurrence.apply(
                drive,
                keys,
                gates.flip(-1),
                self.key.weight[:, size:].to(fast).contiguous(),
                self.from_state.weight.to(fast),
                self.from_state.bias.to(fast),
                _gain(self.state_norm),
                _gain(self.cell_norm),
                self.cell_norm.bias,
                dropout_mask(keys, self.key_dropout, training),
                dropout_mask(keys, self.key_dropout, training) / math.sqrt(keys.shape[-1]),
                dropout_mask(keys[0, 0], self.recurrent_dropout, training),
            )
        return states


class Recurrence(Function):
    """Row t + 1 of the memory [sentence, row, (h, c)] is time t; row 0 is the zero state.

    `drive` and `keys` are the input's share of the LSTM's gates and of the attention key, both
    [time, sentence, unit]. The slots of `gates` run from the oldest to the newest.
    """

    @staticmethod
    def forward(ctx: Any, *arguments: Tensor) -> Tensor:
        drive, keys, gates, key_weight, weight, bias, gain, cell_gain, cell_bias = arguments[:9]
        state_mask, key_mask, recurrent_mask = arguments[9:]
        times, sentences, size = keys.shape
        memory = keys.new_zeros(sentences, times + 1, 2 * size)
        key_inputs = torch.empty_like(keys, dtype=weight.dtype)
        summaries = torch.empty_like(key_inputs)
        ctx.steps = []
        for t in range(times):
            past = memory[:, max(0, t + 1 - gates.shape[-1]) : t + 1]
            torch.mul(memory[:, t, :size], state_mask[t], out=key_inputs[t])
            key = (keys[t] + product(key_inputs[t], key_weight)).mul_(key_mask[t])
            scores = torch.linalg.vecdot(past[..., :size], key[:, None])
            top, top_slot = scores.max(1, keepdim=True)
            ungated = scores.sub_(top).exp_()
            attention = ungated * gates[t, :, -past.shape[1] :]
            total = attention.sum(1, keepdim=True).add_(ATTENTION_EPSILON)
            attention /= total
            summary, old_cell = torch.bmm(attention[:, None], past)[:, 0].chunk(2, 1)

            torch.mul(summary, recurrent_mask, out=summaries[t])
            raw = product(summaries[t], weight, bias).to(keys.dtype)
            active, *moments = torch.native_layer_norm(raw, gain.shape, gain, None, _NORM_EPSILON)
            active += drive[t]
            enter, keep, candidate, leave = active.chunk(4, 1)
            # tanh(x) = 2σ(2x) − 1, so that one pass activates all four.
            candidate *= 2
            active.sigmoid_()
            candidate.mul_(2).sub_(1)
            cell = (keep * old_cell).addcmul_(enter, candidate)
            shown, *cell_moments = torch.native_layer_norm(
                cell, (size,), cell_gain, cell_bias, _NORM_EPSILON
            )
            shown.mul_(2).sigmoid_().mul_(2).sub_(1)
            memory[:, t + 1, size:] = cell
            torch.mul(leave, shown, out=memory[:, t + 1, :size])
            attended = key, top_slot, ungated.div_(total), attention, old_cell
            ctx.steps.append((attended, (raw, moments, active, cell, cell_moments, shown)))
        ctx.save_for_backward(*arguments[2:], memory, key_inputs, summaries)
        return memory[:, 1:, :size].transpose(0, 1).contiguous()

    @staticmethod
    def backward(ctx: Any, d_states: Tensor) -> tuple[Tensor | None, ...]:
        gates, key_weight, weight, _, gain, cell_gain, cell_bias = ctx.saved_tensors[:7]
        state_mask, key_mask, recurrent_mask, memory, key_inputs, summaries = ctx.saved_tensors[7:]
        times, sentences, size = d_states.shape
        norm_backward = torch.ops.aten.native_layer_norm_backward
        sigmoid_backward = torch.ops.aten.sigmoid_backward.grad_input
        tanh_backward = torch.ops.aten.tanh_backward.grad_input

        d_memory = torch.zeros_like(memory)
        d_memory[:, 1:, :size] = d_states.transpose(0, 1)
        d_drive = memory.new_empty(times, sentences, 4 * size)
        d_raw = torch.empty_like(d_drive, dtype=weight.dtype)
        d_keys, d_gates = memory.new_empty(d_states.shape), torch.zeros_like(gates)
        d_gain, d_cell_gain, d_cell_bias = map(torch.zeros_like, (gain, cell_gain, cell_bias))
        d_summary = torch.empty_like(memory[:, 0])
        for t in reversed(range(times)):
            key, top_slot, per_gate, attention, old_cell = ctx.steps[t][0]
            raw, moments, active, cell, cell_moments, shown = ctx.steps[t][1]
            enter, keep, candidate, leave = active.chunk(4, 1)
            d_enter, d_keep, d_candidate, d_leave = d_drive[t].chunk(4, 1)
            d_state = d_memory[:, t + 1, :size]

            d_shown = d_state * leave
            tanh_backward(d_shown, shown, grad_input=d_shown)
            d_cell, *d_norm = norm_backward(
                d_shown, cell, (size,), *cell_moments, cell_gain, cell_bias, [True] * 3
            )
            d_cell_gain += d_norm[0]
            d_cell_bias += d_norm[1]
            d_cell += d_memory[:, t + 1, size:]
            sigmoid_backward(d_cell * candidate, enter, grad_input=d_enter)
            sigmoid_backward(d_cell * old_cell, keep, grad_input=d_keep)
            tanh_backward(d_cell * enter, candidate, grad_input=d_candidate)
            sigmoid_backward(d_state * shown, leave, grad_input=d_leave)
            d_raw[t], d_step_gain, _ = norm_backward(
                d_drive[t], raw, gain.shape, *moments, gain, None, [True, True, False]
            )
            d_gain += d_step_gain
            torch.mul(product(d_raw[t], weight.T), recurrent_mask, out=d_summary[:, :size])
            torch.mul(d_cell, keep, out=d_summary[:, size:])

            rows = slice(t + 1 - attention.shape[1], t + 1)
            past, d_past = memory[:, rows], d_memory[:, rows]
            d_attention = torch.bmm(d_summary[:, None], past.mT)[:, 0]
            d_attention -= (d_attention * attention).sum(1, keepdim=True)
            d_gates[t, :, -attention.shape[1] :] = d_attention * per_gate
            d_scores = d_attention.mul_(attention)
            # The maximum would cancel, but for the epsilon in the denominator.
            d_scores.scatter_add_(1, top_slot, -d_scores.sum(1, keepdim=True))
            d_past.addcmul_(attention[..., None], d_summary[:, None])
            d_past[..., :size].addcmul_(d_scores[..., None], key[:, None])
            torch.mul(
                torch.bmm(d_scores[:, None], past[..., :size])[:, 0], key_mask[t], out=d_keys[t]
            )
            d_key_input = product(d_keys[t].to(weight.dtype), key_weight.T)
            d_memory[:, t, :size].addcmul_(d_key_input, state_mask[t])

        d_raw = d_raw.flatten(0, 1)
        d_key_weight = product(d_keys.flatten(0, 1).to(weight.dtype).T, key_inputs.flatten(0, 1).T)
        d_weight = product(d_raw.T, summaries.flatten(0, 1).T)
        d_norms = d_gain, d_cell_gain, d_cell_bias
        return d_drive, d_keys, d_gates, d_key_weight, d_weight, d_raw.sum(0), *d_norms, *[None] * 3
