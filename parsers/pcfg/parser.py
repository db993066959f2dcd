"""`model=npcfg` and `model=cpcfg`."""

from dataclasses import dataclass

from treebench.data.trees.tree import Span
from treebench.parsers.pcfg.base import Compound, GrammarParser
from treebench.parsers.pcfg.decoding import Node
from treebench.parsers.pcfg.dense import DenseNetwork
from treebench.parsers.pcfg.inside import DenseRules
from treebench.parsers.pcfg.network import Grammar
from treebench.parsers.pcfg.viterbi import best_derivations


@dataclass(eq=False)
class NeuralPCFG(GrammarParser):
    """The options are described in conf/model/npcfg.yaml."""

    model_title = "Neural PCFG"
    epochs = 10
    runs_per_gpu = 5  # A step takes under 1 GB, even with z.

    def build(self) -> DenseNetwork:
        return DenseNetwork(*self.sizes, self.build_encoder())

    def chart_numbers(self, length: int) -> int:
        # Each span's pairs of children, and each word's product with the rules.
        symbols = self.nonterminals + self.preterminal_count
        return length * self.nonterminals * (length * self.nonterminals + 6 * symbols)

    def rule_count(self) -> int:
        return self.nonterminals * (self.nonterminals + self.preterminal_count) ** 2

    def decode_size(self, length: int) -> int:
        # A grammar takes several megabytes, so fewer fit when each sentence has its own.
        return max(1, min(16 if self.network.encoder else 64, 50_000 // length**2))

    def best_spans(self, grammar: Grammar) -> list[list[Span]]:
        if self.decoder == "mbr":
            return super().best_spans(grammar)
        return [
            [(start, end) for start, end, _ in nodes if end - start > 1]
            for nodes in self.best_nodes(grammar)
        ]

    def best_nodes(self, grammar: Grammar) -> list[list[Node]]:
        if self.decoder == "mbr":
            return super().best_nodes(grammar)
        assert isinstance(grammar.rules, DenseRules)
        return best_derivations(grammar.rules, grammar.words)


@dataclass(eq=False)
class CompoundPCFG(Compound, NeuralPCFG):
    """The options are described in conf/model/cpcfg.yaml."""

    model_title = "Compound PCFG"
