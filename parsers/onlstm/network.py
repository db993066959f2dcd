"""A language model of stacked ON-LSTM layers. Tensors are [time, sentence, …]."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from treebench.parsers.onlstm.options import Options
from treebench.parsers.onlstm.recurrence import recur
from treebench.parsers.shared.neural.batches import Batch
from treebench.parsers.shared.neural.distance_parser import DistanceNetwork, Targets, input_words
from treebench.parsers.shared.neural.kernels.dropout import drop, dropout_mask
from treebench.parsers.shared.neural.kernels.products import linear
from treebench.parsers.shared.neural.kernels.softmax import target_log_probabilities


class Layer(nn.Module):
    def __init__(self, inputs: int, units: int, chunk: int, weight_dropout: float) -> None:
        super().__init__()
        self.chunks, self.weight_dropout = units // chunk, weight_dropout
        self.from_input = nn.Linear(inputs, 2 * self.chunks + 4 * units)
        self.from_state = nn.Linear(units, 2 * self.chunks + 4 * units)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """h [time, sentence, unit] and the master forget gate [time, sentence, chunk]."""
        bias = self.from_input.bias + self.from_state.bias
        drive = linear(inputs, self.from_input.weight, bias).to(inputs.dtype)
        # This dropout does not scale up what it keeps, so evaluation scales down.
        rate = self.weight_dropout
        weight = drop(self.from_state.weight, rate, self.training) * (1 - rate)
        return recur(drive, weight, self.chunks)


class Network(DistanceNetwork):
    def __init__(self, options: Options, words: int) -> None:
        super().__init__()
        self.options = options
        self.embedding = nn.Embedding(words, options.embedding)
        nn.init.uniform_(self.embedding.weight, -0.1, 0.1)
        self.output_bias = nn.Parameter(torch.zeros(words))
        sizes = [options.embedding, *[options.hidden] * (options.layers - 1), options.embedding]
        self.layers = nn.ModuleList(
            Layer(inputs, units, options.chunk, options.weight_dropout)
            for inputs, units in pairwise(sizes)
        )

    def forward(self, batch: Batch) -> Tensor:
        return self.predict(self.states(batch), Targets.of(batch))

    def states(self, batch: Batch) -> Tensor:
        """The top layer's h, before its dropout."""
        options, words = self.options, input_words(batch)
        word_mask = dropout_mask(self.output_bias, options.word_dropout, self.training)
        states: Tensor = self.embedding(words) * word_mask[words, None]
        for number, layer in enumerate(self.layers):
            rate = options.hidden_dropout if number else options.input_dropout
            states, _ = layer(self._drop_units(states, rate))
        return states

    def predict(self, states: Tensor, targets: Targets) -> Tensor:
        """[token]: each target's log probability. The softmax is tied to the embeddings."""
        features = targets.pick(self._drop_units(states, self.options.output_dropout))
        table = self.embedding.weight
        return target_log_probabilities(features, table, self.output_bias, targets.words)

    def distances(self, batch: Batch) -> Tensor:
        """The share of the memory that each word erases. Higher layers are not run."""
        states = self.embedding(input_words(batch))
        for number in range(self.options.distance_layer):
            states, forget_gates = self.layers[number](states)
        distances: Tensor = 1 - forget_gates[1:].mean(2).T
        return distances

    def _drop_units(self, values: Tensor, rate: float) -> Tensor:
        """Variational dropout: one mask for each sentence, the same at all times."""
        return values * dropout_mask(values[0], rate, self.training)
