"""One layer of ordered neurons, run over whole sentences from a zero state.

With cumax the running sum of a softmax over the chunks, each time computes

    (a, m, o, i, f, g) = drive + weight · h
    I = 1 − cumax(a),    F = cumax(m),    ω = I × F
    c = (σ(f) × ω + F − ω) × c + (σ(i) × ω + I − ω) × tanh(g)
    h = σ(o) × tanh(c)

The master gates I and F have one value for each chunk, which serves all its units. Unit u belongs
to chunk u mod (number of chunks), so that the long axis of chunks is the innermost, where it
vectorises. The authors' chunks are neighbouring units, which only renumbers them.

The backward pass is written out. Autograd would add up a gradient of the weight for each time,
where one product over all times will do.
"""

from typing import Any, NamedTuple, Self

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from treebench.parsers.shared.neural.kernels.activation_gradients import (
    sigmoid_backward,
    tanh_backward,
)
from treebench.parsers.shared.neural.kernels.autograd import Function
from treebench.parsers.shared.neural.kernels.products import product, product_type

# Places on the axis of gates. The two masters are in the order of the two gates that they rule.
_OUTPUT, _INPUT, _FORGET, _CANDIDATE = range(4)
_RULED = slice(_INPUT, _FORGET + 1)


def recur(drive: Tensor, weight: Tensor, chunks: int) -> tuple[Tensor, Tensor]:
    """h [time, sentence, unit], and F [time, sentence, chunk], which is not differentiable.

    `drive` [time, sentence, 2 × chunk + 4 × unit] is the input's share, with both biases.
    """
    weight = weight.to(product_type(weight))
    with torch.autocast(drive.device.type, enabled=False):
        states, forget_gates = _Recurrence.apply(drive, weight, chunks)
    return states, forget_gates


class _Trace(NamedTuple):
    """What the forward pass saves. A *member* is a unit's place within its chunk."""

    softmaxes: Tensor
    """[time, master, sentence, chunk]: the softmaxes."""
    masters: Tensor
    """[time, master, sentence, chunk]: I and F."""
    gates: Tensor
    """[time, sentence, gate, member, chunk], after their activations."""
    blended: Tensor
    """[time, sentence, master, member, chunk]: the factors on tanh(g) and on the old c."""
    cells: Tensor
    """[time + 1, sentence, member, chunk], from the zero state on."""
    states: Tensor
    """[time, sentence, member, chunk]"""

    @classmethod
    def empty(cls, drive: Tensor, units: int, chunks: int) -> Self:
        times, sentences, _ = drive.shape
        layer = units // chunks, chunks
        return cls(
            softmaxes=drive.new_empty(times, 2, sentences, chunks),
            masters=drive.new_empty(times, 2, sentences, chunks),
            gates=drive.new_empty(times, sentences, 4, *layer),
            blended=drive.new_empty(times, sentences, 2, *layer),
            cells=drive.new_zeros(times + 1, sentences, *layer),
            states=drive.new_empty(times, sentences, *layer),
        )


def _running_sums(like: Tensor, chunks: int) -> Tensor:
    """Matrices [master, chunk, chunk] for running sums. A GPU's cumsum is not deterministic."""
    up_to = like.new_ones(chunks, chunks).triu()
    return torch.stack([1 - up_to, up_to])


def _parts(logits: Tensor, chunks: int) -> tuple[Tensor, Tensor]:
    """Views [..., master, chunk] and [..., gate, member, chunk] of the last axis."""
    rows = torch.unflatten(logits, -1, (-1, chunks))
    return rows[..., :2, :], torch.unflatten(rows[..., 2:, :], -2, (4, -1))


class _Recurrence(Function):
    @staticmethod
    def forward(ctx: Any, drive: Tensor, weight: Tensor, chunks: int) -> tuple[Tensor, Tensor]:
        trace = _Trace.empty(drive, weight.shape[1], chunks)
        running_sums = _running_sums(drive, chunks)
        for time, logits in enumerate(drive):
            if time:
                old_h = trace.states[time - 1].flatten(1).to(weight.dtype)
                logits = logits + product(old_h, weight)
            _step(trace, time, logits, running_sums)
        ctx.save_for_backward(weight, *trace)
        forget_gates = trace.masters[:, 1]
        ctx.mark_non_differentiable(forget_gates)
        return trace.states.flatten(2), forget_gates

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_states: Tensor, _: Tensor) -> tuple[Tensor, Tensor, None]:
        weight, *saved = ctx.saved_tensors
        trace = _Trace(*saved)
        times, sentences, _members, chunks = trace.states.shape
        d_states = d_states.reshape(trace.states.shape)
        d_drive = d_states.new_empty(times, sentences, len(weight))
        # `d_gates` starts as local derivatives, and becomes the gradient one time after another.
        d_master_logits, d_gates = _parts(d_drive, chunks)
        dh_dc, dc_dmasters = _local_derivatives(trace, d_gates=d_gates)
        running_sums = _running_sums(d_states, chunks).mT

        d_h, d_c = d_states[-1], torch.zeros_like(d_states[-1])
        for time in reversed(range(times)):
            d_c.addcmul_(d_h, dh_dc[time])
            d_gates[time, :, _OUTPUT].mul_(d_h)
            d_gates[time, :, _INPUT:].mul_(d_c[:, None])
            softmaxes = trace.softmaxes[time]
            weighted = ((dc_dmasters[time] * d_c).sum(2) @ running_sums).mul_(softmaxes)
            through_softmax = d_master_logits[time].transpose(0, 1)
            total = weighted.sum(2, keepdim=True)
            torch.addcmul(weighted, softmaxes, total, value=-1, out=through_softmax)
            if time:
                d_c.mul_(trace.blended[time, :, 1])
                from_later = product(d_drive[time].to(weight.dtype), weight.T)
                d_h = d_states[time - 1] + from_later.view_as(d_c)

        old_h = trace.states[:-1].flatten(2).flatten(0, 1).to(weight.dtype)
        d_weight = product(d_drive[1:].flatten(0, 1).to(weight.dtype).T, old_h.T)
        return d_drive, d_weight, None


def _step(trace: _Trace, time: int, logits: Tensor, running_sums: Tensor) -> None:
    """Fill in one time, from its logits [sentence, 2 × chunk + 4 × unit]."""
    softmaxes, masters, gates = trace.softmaxes[time], trace.masters[time], trace.gates[time]
    master_logits, gate_logits = _parts(logits, running_sums.shape[-1])
    torch.softmax(master_logits.transpose(0, 1), 2, out=softmaxes)
    torch.bmm(softmaxes, running_sums, out=masters)
    torch.sigmoid(gate_logits[:, :_CANDIDATE], out=gates[:, :_CANDIDATE])
    torch.tanh(gate_logits[:, _CANDIDATE], out=gates[:, _CANDIDATE])

    overlap = masters[0] * masters[1]
    alone = (masters - overlap).transpose(0, 1)[:, :, None]
    blended, cell = trace.blended[time], trace.cells[time + 1]
    torch.addcmul(alone, gates[:, _RULED], overlap[:, None, None], out=blended)
    torch.mul(blended[:, 0], gates[:, _CANDIDATE], out=cell)
    cell.addcmul_(blended[:, 1], trace.cells[time])
    torch.mul(gates[:, _OUTPUT], cell.tanh(), out=trace.states[time])


def _local_derivatives(trace: _Trace, *, d_gates: Tensor) -> tuple[Tensor, Tensor]:
    """For all times at once: ∂h/∂c, and ∂c/∂I and ∂c/∂F [time, master, sentence, …].

    `d_gates` is filled with the derivative of c (for o, of h) for each gate's logit.
    """
    output_gate, input_gate, forget_gate, candidate = trace.gates.unbind(2)
    master_input, master_forget = trace.masters[:, :, :, None].unbind(1)
    overlap, old_c, tanh_c = master_input * master_forget, trace.cells[:-1], trace.cells[1:].tanh()
    sigmoid_backward(tanh_c, output_gate, out=d_gates[:, :, _OUTPUT])
    sigmoid_backward(candidate * overlap, input_gate, out=d_gates[:, :, _INPUT])
    sigmoid_backward(old_c * overlap, forget_gate, out=d_gates[:, :, _FORGET])
    tanh_backward(trace.blended[:, :, 0], candidate, out=d_gates[:, :, _CANDIDATE])

    in_overlap = ((input_gate - 1) * candidate).addcmul_(forget_gate - 1, old_c)
    in_masters = (
        candidate.addcmul(in_overlap, master_forget),
        old_c.addcmul(in_overlap, master_input),
    )
    return tanh_backward(output_gate, tanh_c, out=tanh_c), torch.stack(in_masters, 1)
