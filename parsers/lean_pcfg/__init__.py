"""The leaning PCFG: small grammars that start with a lean in the text's direction, and vote.

Likelihood hardly tells a grammar from its mirror image, so one that starts at random often
learns trees that branch the wrong way. The method is ours, and unpublished. Each grammar is a
Simple PCFG (Liu, Yang, Kim and Tu 2023), with tables in place of networks.
"""

from treebench.parsers.lean_pcfg.parser import LeanPCFG
from treebench.parsers.lean_pcfg.with_attention import LeanPCFGWithAttention

__all__ = ["LeanPCFG", "LeanPCFGWithAttention"]
