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
    through_sigmoid,
    through_tanh,
)
from treebench.parsers.shared.neural.kernels.autograd import Function
from treebench.parsers.shared.neural.kernels.products import product, product_type

# Places on the axis of gates. The two masters are in the order of the two gates that they rule.
_LEAVE, _ENTER, _KEEP, _CANDIDATE = range(4)
_RULED = slice(_ENTER, _KEEP + 1)


def recur(drive: Tensor, weight: Tensor, chunks: int) -> tuple[Tensor, Tensor]:
    """h [time, sentence, unit], and F [time, sentence, chunk], which is not differentiable.

    `drive` [time, sentence, 2 × chunk + 4 × unit] is the input's share, with both biases.
    """
    weight = weight.to(product_type(weight))
    with torch.autocast(drive.device.type, enabled=False):
        states, forget_gates = _Recurrence.apply(drive, weight, chunks)
    return states, forget_gates


class _Trace(NamedTuple):
    """What the forward pass leaves behind. A *member* is a unit's place within its chunk."""

    shares: Tensor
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
            shares=drive.new_empty(times, 2, sentences, chunks),
            masters=drive.new_empty(times, 2, sentences, chunks),
            gates=drive.new_empty(times, sentences, 4, *layer),
            blended=drive.new_empty(times, sentences, 2, *layer),
            cells=drive.new_zeros(times + 1, sentences, *layer),
            states=drive.new_empty(times, sentences, *layer),
        )


def _running_sums(like: Tensor, chunks: int) -> Tensor:
    """[master, chunk, chunk], to multiply the softmaxes by. A GPU's cumsum may not repeat."""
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
        # `d_gates` starts as slopes, and is multiplied out one time after another.
        d_master_logits, d_gates = _parts(d_drive, chunks)
        cell_slopes, master_slopes = _slopes(trace, gate_slopes=d_gates)
        running_sums = _running_sums(d_states, chunks).mT

        d_h, d_c = d_states[-1], torch.zeros_like(d_states[-1])
        for time in reversed(range(times)):
            d_c.addcmul_(d_h, cell_slopes[time])
            d_gates[time, :, _LEAVE].mul_(d_h)
            d_gates[time, :, _ENTER:].mul_(d_c[:, None])
            shares = trace.shares[time]
            weighted = ((master_slopes[time] * d_c).sum(2) @ running_sums).mul_(shares)
            through_softmax = d_master_logits[time].transpose(0, 1)
            total = weighted.sum(2, keepdim=True)
            torch.addcmul(weighted, shares, total, value=-1, out=through_softmax)
            if time:
                d_c.mul_(trace.blended[time, :, 1])
                from_later = product(d_drive[time].to(weight.dtype), weight.T)
                d_h = d_states[time - 1] + from_later.view_as(d_c)

        old_h = trace.states[:-1].flatten(2).flatten(0, 1).to(weight.dtype)
        d_weight = product(d_drive[1:].flatten(0, 1).to(weight.dtype).T, old_h.T)
        return d_drive, d_weight, None


def _step(trace: _Trace, time: int, logits: Tensor, running_sums: Tensor) -> None:
    """Fill in one time, from its logits [sentence, 2 × chunk + 4 × unit]."""
    shares, masters, gates = trace.shares[time], trace.masters[time], trace.gates[time]
    of_masters, of_gates = _parts(logits, running_sums.shape[-1])
    torch.softmax(of_masters.transpose(0, 1), 2, out=shares)
    torch.bmm(shares, running_sums, out=masters)
    torch.sigmoid(of_gates[:, :_CANDIDATE], out=gates[:, :_CANDIDATE])
    torch.tanh(of_gates[:, _CANDIDATE], out=gates[:, _CANDIDATE])

    overlap = masters[0] * masters[1]
    alone = (masters - overlap).transpose(0, 1)[:, :, None]
    blended, cell = trace.blended[time], trace.cells[time + 1]
    torch.addcmul(alone, gates[:, _RULED], overlap[:, None, None], out=blended)
    torch.mul(blended[:, 0], gates[:, _CANDIDATE], out=cell)
    cell.addcmul_(blended[:, 1], trace.cells[time])
    torch.mul(gates[:, _LEAVE], cell.tanh(), out=trace.states[time])


def _slopes(trace: _Trace, *, gate_slopes: Tensor) -> tuple[Tensor, Tensor]:
    """For all times at once: the slope of h in c, and of c in I and F [time, master, sentence, …].

    `gate_slopes` is filled with the slope of c (for o, of h) in each gate's logit.
    """
    leave, enter, keep, candidate = trace.gates.unbind(2)
    master_enter, master_keep = trace.masters[:, :, :, None].unbind(1)
    overlap, old_c, shown = master_enter * master_keep, trace.cells[:-1], trace.cells[1:].tanh()
    through_sigmoid(shown, leave, out=gate_slopes[:, :, _LEAVE])
    through_sigmoid(candidate * overlap, enter, out=gate_slopes[:, :, _ENTER])
    through_sigmoid(old_c * overlap, keep, out=gate_slopes[:, :, _KEEP])
    through_tanh(trace.blended[:, :, 0], candidate, out=gate_slopes[:, :, _CANDIDATE])

    in_overlap = ((enter - 1) * candidate).addcmul_(keep - 1, old_c)
    in_masters = candidate.addcmul(in_overlap, master_keep), old_c.addcmul(in_overlap, master_enter)
    return through_tanh(leave, shown, out=shown), torch.stack(in_masters, 1)
