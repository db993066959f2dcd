"""The networks that give the factored grammars their probabilities.

`symbols` has a vector for each nonterminal, and then one for each preterminal.
"""

import torch
from torch import Tensor, nn

from treebench.parsers.pcfg.factored.inside import FactoredRules
from treebench.parsers.pcfg.network import (
    Encoder,
    GrammarNetwork,
    ResidualLayers,
    linear_with_latent,
)
from treebench.parsers.shared.neural.kernels.products import linear


class _FactoredNetwork(GrammarNetwork):
    """Each of the three roles in a rule has a layer of its own."""

    def __init__(
        self, nonterminals: int, preterminals: int, size: int, encoder: Encoder | None = None
    ) -> None:
        super().__init__(encoder)
        self.nonterminals = nonterminals
        self.root = nn.Parameter(torch.randn(1, size))
        self.symbols = nn.Parameter(torch.randn(nonterminals + preterminals, size))
        self.parent_layer = nn.Linear(size + self.latent, size)
        self.left_layer = nn.Linear(size, size)
        self.right_layer = nn.Linear(size, size)

    def _softmax(self, logits: Tensor) -> Tensor:
        """The softmax over the last axis, in full precision even if the logits are not."""
        return logits.softmax(-1, self.root.dtype)


class _LowRankNetwork(_FactoredNetwork):
    def __init__(self, vocabulary: int, nonterminals: int, preterminals: int, size: int) -> None:
        super().__init__(nonterminals, preterminals, size)
        self.root_layers = ResidualLayers(size)
        self.root_output = nn.Linear(size, nonterminals)
        self.word_layers = ResidualLayers(size)
        self.word_output = nn.Linear(size, vocabulary)

    def _rules(self, parent: nn.Linear, left: nn.Linear, right: nn.Linear) -> FactoredRules:
        """The rules, given the layers that score each component for each of the three roles."""
        # With one row, casting the weights would cost more than the products.
        with torch.autocast(self.root.device.type, enabled=False):
            root = self.root_output(self.root_layers(self.root, None)[:, 0]).log_softmax(1)

        def children(layer: nn.Linear, output: nn.Linear) -> Tensor:
            scores = linear(layer(self.symbols).relu(), output.weight, output.bias)
            return self._softmax(scores.T)[None]

        parents = self.parent_layer(self.symbols[: self.nonterminals]).relu()
        components = self._softmax(linear(parents, parent.weight, parent.bias))[None]
        return FactoredRules(
            root, components, children(self.left_layer, left), children(self.right_layer, right)
        )


class TensorNetwork(_LowRankNetwork):
    """TN-PCFG. Its vectors start as N(0, 1), and its layers as torch's do."""

    def __init__(
        self, vocabulary: int, nonterminals: int, preterminals: int, size: int, rank: int
    ) -> None:
        super().__init__(vocabulary, nonterminals, preterminals, size)
        self.emitters = nn.Parameter(torch.randn(preterminals, size))
        """A second vector for each preterminal, from which its words come."""
        self.parent_output = nn.Linear(size, rank)
        self.left_output = nn.Linear(size, rank)
        self.right_output = nn.Linear(size, rank)

    def rules(self, z: Tensor | None) -> FactoredRules:
        return self._rules(self.parent_output, self.left_output, self.right_output)

    def word_features(self, z: Tensor | None) -> Tensor:
        features: Tensor = self.word_layers(self.emitters, None)
        return features


class RankSpaceNetwork(_LowRankNetwork):
    """TN-PCFG with one vector for each symbol, and one for each component in all three roles."""

    def __init__(
        self, vocabulary: int, nonterminals: int, preterminals: int, size: int, rank: int
    ) -> None:
        super().__init__(vocabulary, nonterminals, preterminals, size)
        self.rank_output = nn.Linear(size, rank, bias=False)
        self.initialise_matrices(nn.init.xavier_normal_)

    def rules(self, z: Tensor | None) -> FactoredRules:
        return self._rules(self.rank_output, self.rank_output, self.rank_output)

    def word_features(self, z: Tensor | None) -> Tensor:
        features: Tensor = self.word_layers(self.symbols[self.nonterminals :], None)
        return features


class SimpleNetwork(_FactoredNetwork):
    """SN-PCFG, or with an encoder SC-PCFG, in which z changes the parents and the words."""

    def __init__(
        self,
        vocabulary: int,
        nonterminals: int,
        preterminals: int,
        size: int,
        encoder: Encoder | None = None,
    ) -> None:
        super().__init__(nonterminals, preterminals, size, encoder)
        # The two were published with different networks for the words.
        self.word_layers = ResidualLayers(size, self.latent, blocks=2 if encoder else 3)
        self.word_output = nn.Linear(size, vocabulary, bias=encoder is not None)
        self.initialise_matrices(nn.init.xavier_uniform_)

    def rules(self, z: Tensor | None) -> FactoredRules:
        nonterminals = self.symbols[: self.nonterminals]
        with torch.autocast(self.root.device.type, enabled=False):
            root = (self.root @ nonterminals.T).log_softmax(1)
        parents = nonterminals + linear_with_latent(self.parent_layer, nonterminals, z).relu()
        left, right = (
            self._softmax(linear(parents, self.symbols + layer(self.symbols).relu()))
            for layer in (self.left_layer, self.right_layer)
        )
        return FactoredRules(root, None, left, right)

    def word_features(self, z: Tensor | None) -> Tensor:
        preterminals = self.symbols[self.nonterminals :]
        features: Tensor = self.word_layers(preterminals, z)
        return features if self.encoder else preterminals + features
