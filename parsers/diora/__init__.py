"""DIORA, the deep inside-outside recursive autoencoder (Drozdov et al., NAACL 2019)."""

from treebench.parsers.diora.parser import DIORA

__all__ = ["DIORA"]
