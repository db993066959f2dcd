"""What the networks of all neural grammars share: their layers, the words, and the vector z."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor, nn

from treebench.parsers.pcfg.posterior import Posterior
from treebench.parsers.pcfg.rules import Rules
from treebench.parsers.shared.neural.kernels.products import linear
from treebench.parsers.shared.neural.kernels.softmax import word_log_probabilities


class Residual(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.first = nn.Linear(size, size)
        self.second = nn.Linear(size, size)

    def forward(self, x: Tensor) -> Tensor:
        change: Tensor = self.second(self.first(x).relu()).relu()
        return x + change


def linear_with_latent(layer: nn.Linear, symbols: Tensor, z: Tensor | None) -> Tensor:
    """layer([symbol; z]) [grammar, symbol, output], from [symbol, size] and [grammar, latent]."""
    if z is None:
        return linear(symbols, layer.weight, layer.bias)[None]
    # The layer is linear, so each symbol and each z go through it once, not each pair.
    outputs = linear(torch.block_diag(symbols, z), layer.weight)
    by_symbol, by_z = torch.split(outputs, [len(symbols), len(z)])
    return by_symbol + (by_z + layer.bias)[:, None]


class ResidualLayers(nn.ModuleList):
    """A linear layer on a symbol's vector and z, and then residual blocks."""

    def __init__(self, size: int, latent: int = 0, blocks: int = 2) -> None:
        super().__init__([nn.Linear(size + latent, size), *(Residual(size) for _ in range(blocks))])

    def forward(self, symbols: Tensor, z: Tensor | None) -> Tensor:
        """[grammar, symbol, size]"""
        first, *blocks = self
        assert isinstance(first, nn.Linear)
        hidden = linear_with_latent(first, symbols, z)
        for block in blocks:
            hidden = block(hidden)
        return hidden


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
        # On a CPU, torch's LSTM is slower in bfloat16 than in float32.
        with torch.autocast(words.device.type, enabled=False):
            states, _ = self.lstm(self.embedding(words.T))
            mean, log_variance = self.output(states.amax(0)).chunk(2, 1)
        return mean, log_variance


class Grammar(NamedTuple):
    """A grammar as it applies to one batch."""

    rules: Rules
    words: Tensor
    """Log probabilities of the sentences' own words [sentence, position, preterminal]."""
    divergence: Tensor
    """KL(q ‖ prior) [sentence], and 0 if there is no z."""

    def losses(self, potentials: Tensor | None = None) -> Tensor:
        """KL − log p(sentence | z) [sentence], with any span potentials [sentence, start, end]."""
        if potentials is not None and potentials.requires_grad:
            return self.divergence - self.posterior(potentials).log_partition
        return self.divergence - self.rules.log_probability(self.words, potentials)

    def posterior(self, potentials: Tensor | None = None) -> Posterior:
        """The distribution over each sentence's trees, for a loss that needs more than `losses`."""
        sentences, length, _ = self.words.shape
        if potentials is None:
            potentials = self.words.new_zeros(sentences, length + 1, length + 1)
        return Posterior(self.rules, self.words, potentials)


class WholeGrammar(NamedTuple):
    rules: Rules
    lexicon: Tensor
    """Log probabilities of all words [preterminal, word]."""


class GrammarNetwork(nn.Module, ABC):
    """Computes a grammar's probabilities. With an encoder, each sentence has a grammar of its own.

    `z` is [grammar, latent], or None if there is no encoder.
    """

    word_output: nn.Linear

    def __init__(self, encoder: Encoder | None) -> None:
        super().__init__()
        self.encoder = encoder
        self.latent = encoder.latent if encoder else 0
        self.lean = 0.0
        """A constant that favours phrases on the right of rules, or if negative on the left."""
        self._frozen: Callable[[], WholeGrammar] | None = None

    @abstractmethod
    def rules(self, z: Tensor | None) -> Rules:
        """The probabilities of the root's symbols and of the binary rules."""

    @abstractmethod
    def word_features(self, z: Tensor | None) -> Tensor:
        """What `word_output` takes [grammar, preterminal, feature]."""

    def initialise_matrices(self, method: Callable[[Tensor], object]) -> None:
        for parameter in self.parameters():
            if parameter.dim() > 1:
                method(parameter)

    def forward(self, words: Tensor, noise: Tensor | None = None) -> Grammar:
        """The grammar for words [sentence, position]. With noise [sentence, latent], z is sampled.

        Without noise, z is the mean of q.
        """
        z, divergence = None, self.word_output.weight.new_zeros(len(words))
        if self.encoder:
            mean, log_variance = self.encoder(words)
            z = mean if noise is None else mean + (log_variance / 2).exp() * noise
            divergence = (mean.square() + log_variance.exp() - log_variance - 1).sum(1) / 2
        elif self._frozen:
            rules, lexicon = self._frozen()
            return Grammar(rules, torch.embedding(lexicon.T, words), divergence)
        features, output = self.word_features(z), self.word_output
        emitted = word_log_probabilities(
            features, output.weight, output.bias, words.view(len(features), -1)
        )
        return Grammar(self._leaning_rules(z), emitted.reshape(*words.shape, -1), divergence)

    def whole_grammar(self) -> WholeGrammar:
        """All rules and words. A compound PCFG gives those of z = 0, the mean of the prior."""
        output = self.word_output
        z = output.weight.new_zeros(1, self.latent) if self.encoder else None
        lexicon = linear(self.word_features(z)[0], output.weight, output.bias).log_softmax(1)
        return WholeGrammar(self._leaning_rules(z), lexicon)

    def _leaning_rules(self, z: Tensor | None) -> Rules:
        return self.rules(z).leaning(self.lean) if self.lean else self.rules(z)

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Within this block the weights must not change, so a shared grammar is built only once."""
        self._frozen = cache(self.whole_grammar)
        try:
            yield
        finally:
            self._frozen = None
