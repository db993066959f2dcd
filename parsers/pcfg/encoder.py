"""The compound PCFG's inference network."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable


class Encoder(nn.Module):
    """q(z | sentence), a diagonal Gaussian."""

    def __init__(self, vocabulary: int, embedding: int, hidden: int, latent: int) -> None:
        super().__init__()
        self.latent = latent
        self.embedding = nn.Embedding(vocabulary, embedding)
        self.lstm = nn.LSTM(embedding, hidden, bidirectional=True)
        self.output = nn.Linear(2 * hidden, 2 * latent)

    def forward(self, words: Tensor) -> tuple[Tensor, Tensor]:
        """From [sentence, position] to the mean and the log variance, each [sentence, latent]."""
        vectors = self.embedding(words.T)
        # On a CPU, torch's own LSTM is slower in bfloat16 than in float32.
        by_hand = words.is_cpu and torch.is_autocast_enabled("cpu")
        pooled = pooled_states(self.lstm, vectors) if by_hand else None
        with torch.autocast(words.device.type, enabled=False):
            if pooled is None:
                pooled = self.lstm(vectors)[0].amax(0)
            mean, log_variance = self.output(pooled).chunk(2, 1)
        return mean, log_variance


def pooled_states(lstm: nn.LSTM, vectors: Tensor) -> Tensor:
    """`lstm(vectors)[0].amax(0)` for [position, sentence, feature]. Only products are autocast."""
    pooled = []
    for inputs, weights in zip((vectors, vectors.flip(0)), lstm.all_weights, strict=True):
        input_weight, state_weight, input_bias, state_bias = weights
        gates = nn.functional.linear(inputs, input_weight, input_bias + state_bias)
        states = _Recurrence.apply(gates.to(vectors.dtype), state_weight.to(gates.dtype))
        pooled.append(states.amax(0))
    return torch.cat(pooled, 1)


class _Recurrence(torch.autograd.Function):
    """One direction. The weight's gradient is one product, where autograd has one a position."""

    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor) -> Tensor:
        length, sentences, _ = inputs.shape
        gates = inputs.clone().unflatten(2, (4, -1))
        # Row 0 is the state before the first word.
        states, cells = inputs.new_zeros(2, length + 1, sentences, weight.shape[1])
        for t, now in enumerate(gates):
            if t:
                now += (states[t].to(weight.dtype) @ weight.T).view_as(now)
            keep, forget, new, show = now.unbind(1)
            torch.mul(forget.sigmoid_(), cells[t], out=cells[t + 1])
            cells[t + 1].addcmul_(keep.sigmoid_(), new.tanh_())
            torch.mul(show.sigmoid_(), cells[t + 1].tanh(), out=states[t + 1])
        context.save_for_backward(weight, gates, states, cells)
        return states[1:].clone()

    @staticmethod
    @once_differentiable
    def backward(context: Any, d_states: Tensor) -> tuple[Tensor, Tensor]:
        weight, gates, states, cells = context.saved_tensors
        keep, forget, new, show = gates.unbind(2)
        shown = cells[1:].tanh()
        state_by_cell = show * (1 - shown.square())
        # First the derivative of the cell, or for `show` the state, by each gate's input.
        slopes = [
            new * keep * (1 - keep),
            cells[:-1] * forget * (1 - forget),
            keep * (1 - new.square()),
            shown * show * (1 - show),
        ]
        d_gates = torch.stack(slopes, 2)
        d_inputs = d_gates.flatten(2)
        d_state, d_cell = d_states[-1], torch.zeros_like(cells[0])
        for t in reversed(range(len(gates))):
            d_cell.addcmul_(d_state, state_by_cell[t])
            d_gates[t, :, :3].mul_(d_cell[:, None])
            d_gates[t, :, 3].mul_(d_state)
            if t:
                d_cell *= forget[t]
                d_state = d_states[t - 1] + d_inputs[t].to(weight.dtype) @ weight
        d_later, earlier = (x.flatten(0, 1).to(weight.dtype) for x in (d_inputs[1:], states[1:-1]))
        return d_inputs, d_later.T @ earlier
