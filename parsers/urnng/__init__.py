"""URNNG: Kim et al. (NAACL 2019), "Unsupervised Recurrent Neural Network Grammars"."""

from treebench.parsers.urnng.parser import URNNG

__all__ = ["URNNG"]
