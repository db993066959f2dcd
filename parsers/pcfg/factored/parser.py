"""`model=tnpcfg`, `rankpcfg`, `snpcfg` and `scpcfg`. Their YAML files describe the options."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from treebench.parsers.pcfg.base import Compound, GrammarParser, Length
from treebench.parsers.pcfg.factored.networks import RankSpaceNetwork, SimpleNetwork, TensorNetwork
from treebench.parsers.shared.neural.model import History
from treebench.support.options import Count

# This size is fixed, since scpcfg's perplexity draws z by batch and must be the same anywhere.
_DECODING_BYTES = 1 << 30


@dataclass(eq=False)
class FactoredPCFG(GrammarParser):
    # The best derivation does not factor as the sum over derivations does.
    decoder: Literal["mbr"]
    longest: Length | None
    patience: Count | None

    @property
    @abstractmethod
    def components(self) -> int:
        """The size of the chart's vectors."""

    def length_limits(self, epoch: int) -> dict[str, int]:
        fixed = {} if self.longest is None else {"longest": self.longest}
        return fixed | super().length_limits(epoch)

    def is_done(self, history: History) -> bool:
        losses = [record["dev"]["loss"] for record in history]
        epochs_since_best = len(losses) - 1 - losses.index(min(losses))
        return self.patience is not None and epochs_since_best >= self.patience

    def chart_numbers(self, length: int) -> int:
        # The table and its gradient, and what the spans give to the products and get from them.
        by_span = 5 * self.components * (length + 1) ** 2
        return by_span + 4 * length * self.preterminal_count

    def rule_count(self) -> int:
        return 2 * self.components * (self.nonterminals + self.preterminal_count)

    def decode_size(self, length: int) -> int:
        return max(1, min(256, _DECODING_BYTES // self.sentence_bytes(length)))


@dataclass(eq=False)
class LowRankPCFG(FactoredPCFG):
    rank: Count

    epochs = 10
    small_options: ClassVar[dict[str, Any]] = GrammarParser.small_options | {"rank": 6}

    @property
    def components(self) -> int:
        return self.rank


@dataclass(eq=False)
class TensorPCFG(LowRankPCFG):
    model_title = "TN-PCFG"
    runs_per_gpu = 5  # A step takes under 1 GB.

    def build(self) -> TensorNetwork:
        return TensorNetwork(*self.sizes, self.rank)


@dataclass(eq=False)
class RankSpacePCFG(LowRankPCFG):
    model_title = "Rank-space PCFG"
    runs_per_gpu = 4  # A step on 40 words takes about 2.5 GB.

    def build(self) -> RankSpaceNetwork:
        return RankSpaceNetwork(*self.sizes, self.rank)


@dataclass(eq=False)
class SimplePCFG(FactoredPCFG):
    model_title = "SN-PCFG"
    epochs = 30
    runs_per_gpu = 2  # A step on 40 words takes about 4 GB.
    token_limit = 300  # At the published size that takes 7 GB, and 500 tokens would take 20.

    @property
    def components(self) -> int:
        return self.nonterminals

    def build(self) -> SimpleNetwork:
        return SimpleNetwork(*self.sizes, self.build_encoder())


@dataclass(eq=False)
class SimpleCompoundPCFG(Compound, SimplePCFG):
    model_title = "SC-PCFG"
    runs_per_gpu = 1  # Each sentence's grammar takes about 1 GB.
