"""What parsing needs of a grammar's rules, however they are stored.

Nonterminals cover two words or more and preterminals one. Where an axis has symbols of both kinds,
the nonterminals come first. The axis `grammar` has one entry for each sentence, or one for all.

`words` is always log p(word | preterminal) as [sentence, position, preterminal]. Its sentences
have one length, of two words or more.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import pad


@dataclass(frozen=True)
class Marginals:
    """How probable each node is, given the sentence."""

    spans: Tensor
    """[sentence, start, end], and 0 for single words."""
    nonterminals: Callable[[int], Tensor]
    """For one width, [sentence, start, nonterminal]. All widths at once could take gigabytes."""


@dataclass(frozen=True)
class Rules(ABC):
    root: Tensor
    """Log probabilities [grammar, nonterminal]."""

    @abstractmethod
    def log_probability(self, words: Tensor, potentials: Tensor | None = None) -> Tensor:
        """log p(sentence) [sentence], summed over all derivations by the fused inside algorithm.

        `potentials` [sentence, start, end] are added to the log probability of each derivation
        that has the span. They are held constant; `Posterior` differentiates them.
        """

    @abstractmethod
    def as_children(self, inside: Tensor) -> tuple[Tensor, Tensor]:
        """From inside values [sentence, start, symbol], what `parents` needs of either child."""

    @abstractmethod
    def parents(self, left: Tensor, right: Tensor) -> Tensor:
        """Inside values [sentence, start, parent], from children [sentence, start, split, …]."""

    @abstractmethod
    def leaning(self, lean: float) -> Self:
        """The rules, with a phrase weighted by e^lean on the right and by e^−lean on the left."""

    @abstractmethod
    def marginals(self, words: Tensor) -> Marginals:
        """The posterior probabilities of the nodes. `Posterior` has differentiable ones."""

    @abstractmethod
    def left_children(self, parent: int) -> Tensor:
        """p(left | parent) [left], in the first grammar."""

    @abstractmethod
    def pairs(self, parent: int, lefts: Tensor) -> Tensor:
        """p(left, right | parent) [left, right] for these left children, in the first grammar."""

    def preterminal_marginals(self, words: Tensor) -> Tensor:
        """How probable each preterminal is for each word [sentence, position, preterminal]."""
        with torch.enable_grad():
            words = words.detach().requires_grad_()
            return torch.autograd.grad(self.log_probability(words).sum(), words)[0]

    def _is_phrase(self, symbols: int) -> Tensor:
        """[symbol]: 1 for a nonterminal, and 0 for a preterminal."""
        return pad(torch.ones_like(self.root[0]), (0, symbols - self.root.shape[1]))
