"""The networks that give a grammar its probabilities."""

import torch
from torch import Tensor, nn

from treebench.parsers.neural.products import linear
from treebench.parsers.pcfg.emission import word_log_probabilities
from treebench.parsers.pcfg.inside import Grammar


class Residual(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.first = nn.Linear(size, size)
        self.second = nn.Linear(size, size)

    def forward(self, x: Tensor) -> Tensor:
        change: Tensor = self.second(self.first(x).relu()).relu()
        return x + change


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


class GrammarNetwork(nn.Module):
    """With an encoder it is the compound PCFG, in which each sentence has a grammar of its own."""

    def __init__(
        self,
        vocabulary: int,
        nonterminals: int,
        preterminals: int,
        size: int,
        encoder: Encoder | None = None,
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.symbols = nonterminals + preterminals
        inputs = size + (encoder.latent if encoder else 0)
        self.root = nn.Parameter(torch.empty(1, size))
        self.nonterminals = nn.Parameter(torch.empty(nonterminals, size))
        self.preterminals = nn.Parameter(torch.empty(preterminals, size))
        self.root_layers = nn.Sequential(nn.Linear(inputs, size), Residual(size), Residual(size))
        self.root_output = nn.Linear(size, nonterminals)
        self.rule_output = nn.Linear(inputs, self.symbols**2)
        self.word_layers = nn.Sequential(nn.Linear(inputs, size), Residual(size), Residual(size))
        self.word_output = nn.Linear(size, vocabulary)
        for parameter in self.parameters():
            if parameter.dim() > 1:
                nn.init.xavier_uniform_(parameter)

    def forward(self, words: Tensor, *, sample: bool) -> tuple[Grammar, Tensor]:
        """For words [sentence, position], the grammar and KL(q ‖ prior) [sentence].

        z is a sample from q, or its mean.
        """
        if self.encoder is None:
            # One grammar for the whole batch, from a z of size 0.
            return self.grammar(words, self.root.new_zeros(1, 0)), self.root.new_zeros(len(words))
        mean, log_variance = self.encoder(words)
        z = mean + (log_variance / 2).exp() * torch.randn_like(mean) if sample else mean
        divergence = (mean.square() + log_variance.exp() - log_variance - 1).sum(1) / 2
        return self.grammar(words, z), divergence

    def grammar(self, words: Tensor, z: Tensor) -> Grammar:
        """One grammar for each row of z [grammar, latent]."""
        # With so few rows, casting the weights would cost more than the products.
        with torch.autocast(z.device.type, enabled=False):
            root = self.root_output(self.root_layers(_joined(self.root, z)[:, 0])).log_softmax(1)
        hidden = self.word_layers(_joined(self.preterminals, z))
        emitted = word_log_probabilities(hidden, self.word_output, words.view(len(z), -1))
        return Grammar(root, self._rules(z), emitted.reshape(*words.shape, -1))

    def _rules(self, z: Tensor) -> Tensor:
        # The layer is linear, so each symbol and each z go through it once, not each pair.
        inputs = torch.block_diag(self.nonterminals, z)
        scores = linear(inputs, self.rule_output.weight).to(z.dtype)
        by_parent, by_z = scores.split([len(self.nonterminals), len(z)])
        logits: Tensor = by_parent + (by_z + self.rule_output.bias)[:, None]
        return logits.softmax(2).view(len(z), -1, self.symbols, self.symbols)


def _joined(symbols: Tensor, z: Tensor) -> Tensor:
    """[grammar, symbol, size + latent]"""
    return torch.cat([symbols.expand(len(z), -1, -1), z[:, None].expand(-1, len(symbols), -1)], 2)
