"""PRPN's three networks, each run over all positions at once. Tensors are [time, sentence, …]."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import batch_norm, logsigmoid, pad

from treebench.parsers.prpn.attention import gated_softmax
from treebench.parsers.prpn.options import Options
from treebench.parsers.prpn.reading import ReadingLayer
from treebench.parsers.shared.neural.batches import Batch
from treebench.parsers.shared.neural.distance_parser import DistanceNetwork, Targets, input_words
from treebench.parsers.shared.neural.kernels.dropout import drop
from treebench.parsers.shared.neural.kernels.products import linear
from treebench.parsers.shared.neural.kernels.softmax import target_log_probabilities

# This stands for 0 in a gate, whose logarithm must be finite. It is lost beside the attention's
# 1e-8.
_CLOSED = 1e-30


def _apply(layer: nn.Linear, inputs: Tensor) -> Tensor:
    return linear(inputs, layer.weight, layer.bias).to(layer.weight.dtype)


def _slot_times(times: int, slots: int, device: torch.device) -> Tensor:
    """[time, slot]: t − k, which is negative where slot k reaches back before the sentence."""
    return torch.arange(times, device=device)[:, None] - torch.arange(slots, device=device)


class ParsingNetwork(nn.Module):
    """A causal convolution that gives each position a distance, and a guess of the next one."""

    def __init__(self, options: Options) -> None:
        super().__init__()
        self.options = options
        self.convolution = nn.Linear((options.lookback + 1) * options.embedding, options.hidden)
        self.norm = nn.BatchNorm1d(options.hidden)
        self.distance = nn.Linear(options.hidden // 2, 1)
        self.next_distance = nn.Linear(options.hidden // 2, 1)

    def windows(self, embedded: Tensor) -> Tensor:
        """Each position's embedding, after those of the positions that it looks back on."""
        padded = pad(embedded, (0, 0, 0, 0, self.options.lookback, 0))
        return torch.cat(
            [padded[k : k + len(embedded)] for k in range(self.options.lookback + 1)], -1
        )

    def forward(self, embedded: Tensor, targets: Targets) -> tuple[Tensor, Tensor]:
        """The log gates [time, sentence, slot] of the reading and of the predict network."""
        rate = self.options.inner_dropout
        windows = self.windows(drop(embedded, rate, self.training))
        features = targets.pick(_apply(self.convolution, windows))
        halves = drop(self.norm(features).relu(), rate, self.training).chunk(2, -1)
        # Gates magnify small differences between distances, so these are never in bf16.
        with torch.autocast(embedded.device.type, enabled=False):
            both = torch.cat(
                [self.distance(halves[0]), self.next_distance(halves[1])], -1
            ).sigmoid()
            padded = both.new_zeros(embedded.shape[:2].numel(), 2)
            padded = padded.index_copy(0, targets.places, both)
            distance, guess = padded.unflatten(0, embedded.shape[:2]).unbind(-1)
            return self.log_gates(distance, distance), self.log_gates(guess, distance)

    def log_gates(self, current: Tensor, distance: Tensor) -> Tensor:
        """Slot k is open as far as no distance of times t − k … t is above the current one."""
        slots = self.options.memory
        times = _slot_times(len(distance), slots, distance.device)
        lead = (current[..., None] - distance[times.clamp(min=0)].mT) / self.options.resolution
        if self.options.hard_gates:
            log_passes = (lead + 1).clamp(_CLOSED, 1).log()
        else:
            log_passes = logsigmoid(10 * lead + 5)
        log_passes = log_passes.masked_fill((times < 0)[:, None], math.log(_CLOSED))
        # This product is a running sum. On a GPU, the backward pass of cumprod synchronises, and
        # cumsum is not deterministic.
        return log_passes @ lead.new_ones(slots, slots).triu()

    def distance_logits(self, embedded: Tensor) -> Tensor:
        """[time, sentence] in evaluation mode: all that parsing needs, from half the filters."""
        half = slice(self.options.hidden // 2)
        convolution, norm = self.convolution, self.norm
        features = linear(self.windows(embedded), convolution.weight[half], convolution.bias[half])
        assert norm.running_mean is not None and norm.running_var is not None
        statistics = norm.running_mean[half], norm.running_var[half]
        features = batch_norm(
            features.flatten(0, 1), *statistics, norm.weight[half], norm.bias[half]
        )
        logits: Tensor = self.distance(features.relu_()).view(embedded.shape[:2])
        return logits


class ResidualBlock(nn.Module):
    def __init__(self, size: int, dropout: float) -> None:
        super().__init__()
        self.dropout = dropout
        self.first, self.second = nn.Linear(size, size), nn.Linear(size, size)
        self.first_norm, self.second_norm = nn.BatchNorm1d(size), nn.BatchNorm1d(size)

    def forward(self, inputs: Tensor) -> Tensor:
        inner = drop(
            self.first_norm(_apply(self.first, inputs)).relu(), self.dropout, self.training
        )
        return torch.relu(inputs + self.second_norm(_apply(self.second, inner)))


class PredictNetwork(nn.Module):
    """Attends over earlier states, to make the features from which the next word is predicted."""

    def __init__(self, options: Options) -> None:
        super().__init__()
        self.dropout = options.inner_dropout
        self.key = nn.Linear(options.hidden, options.hidden)
        self.blocks = nn.Sequential(
            *(
                ResidualBlock(2 * options.hidden, self.dropout)
                for _ in range(options.residual_blocks)
            )
        )
        self.output = nn.Linear(2 * options.hidden, options.embedding)
        self.norm = nn.BatchNorm1d(options.embedding)

    def forward(self, states: Tensor, log_gates: Tensor, targets: Targets) -> Tensor:
        """[token, feature]"""
        times, sentences, size = states.shape
        keys = _apply(self.key, drop(states, self.dropout, self.training))
        keys = drop(keys, self.dropout, self.training).transpose(0, 1)
        # Row t is the state before time t, so slot k of time t is row t − k. Row 0 is zero.
        memory = pad(states[:-1], (0, 0, 0, 0, 1, 0)).transpose(0, 1)
        rows = _slot_times(times, log_gates.shape[-1], states.device).clamp(min=0)
        rows = rows.expand(sentences, -1, -1)
        with torch.autocast(states.device.type, enabled=False):
            scores = (keys @ memory.mT).gather(2, rows) / math.sqrt(size)
            weights = gated_softmax(scores, log_gates.transpose(0, 1))
            by_row = weights.new_zeros(sentences, times, times).scatter_add(2, rows, weights)
            summaries = (by_row @ memory).transpose(0, 1)
        joined = targets.pick(torch.cat([states, summaries], -1))
        joined = drop(self.blocks(joined), self.dropout, self.training)
        return torch.tanh(self.norm(_apply(self.output, joined)))


class Network(DistanceNetwork):
    def __init__(self, options: Options, words: int) -> None:
        super().__init__()
        self.dropout = options.dropout
        self.embedding = nn.Embedding(words, options.embedding)
        self.output_embedding = None if options.tied else nn.Embedding(words, options.embedding)
        for table in filter(None, (self.embedding, self.output_embedding)):
            nn.init.uniform_(table.weight, -0.01, 0.01)
        self.output_bias = nn.Parameter(torch.zeros(words))
        self.parsing = ParsingNetwork(options)
        inner = options.inner_dropout
        self.reading = nn.ModuleList(
            ReadingLayer(
                options.hidden if layer else options.embedding,
                options.hidden,
                (inner if layer else options.dropout, inner, options.recurrent_dropout),
            )
            for layer in range(options.layers)
        )
        self.predict = PredictNetwork(options)

    def forward(self, batch: Batch) -> Tensor:
        # Padding reaches neither the batch norms' statistics nor the softmax.
        targets = Targets.of(batch)
        states = self.embedding(input_words(batch))
        reading_gates, predict_gates = self.parsing(states, targets)
        for layer in self.reading:
            states = layer(states, reading_gates)
        features = drop(self.predict(states, predict_gates, targets), self.dropout, self.training)
        table = self.output_embedding or self.embedding
        return target_log_probabilities(features, table.weight, self.output_bias, targets.words)

    def distances(self, batch: Batch) -> Tensor:
        logits = self.parsing.distance_logits(self.embedding(input_words(batch)))
        # In float32 the sigmoid would make ties of large logits.
        return logits[1:].T.double().sigmoid()
