"""URNNG: the Unsupervised Recurrent Neural Network Grammar of Kim et al. (NAACL 2019)."""

from treebench.parsers.urnng.parser import URNNG

__all__ = ["URNNG"]
