"""What a neural grammar of your own needs. docs/own-grammar.md describes it.

The names in `__all__` are public. Importing this module loads torch.
"""

from treebench.parsers.pcfg.base import GrammarParser
from treebench.parsers.pcfg.dense import DenseNetwork
from treebench.parsers.pcfg.factored.inside import FactoredRules
from treebench.parsers.pcfg.factored.networks import RankSpaceNetwork, SimpleNetwork, TensorNetwork
from treebench.parsers.pcfg.factored.parser import (
    RankSpacePCFG,
    SimpleCompoundPCFG,
    SimplePCFG,
    TensorPCFG,
)
from treebench.parsers.pcfg.inside import DenseRules
from treebench.parsers.pcfg.network import Grammar, GrammarNetwork
from treebench.parsers.pcfg.parser import CompoundPCFG, NeuralPCFG
from treebench.parsers.pcfg.posterior import Posterior
from treebench.parsers.pcfg.rules import Rules

__all__ = [
    "CompoundPCFG",
    "DenseNetwork",
    "DenseRules",
    "FactoredRules",
    "Grammar",
    "GrammarNetwork",
    "GrammarParser",
    "NeuralPCFG",
    "Posterior",
    "RankSpaceNetwork",
    "RankSpacePCFG",
    "Rules",
    "SimpleCompoundPCFG",
    "SimpleNetwork",
    "SimplePCFG",
    "TensorNetwork",
    "TensorPCFG",
]
