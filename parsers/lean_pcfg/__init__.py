"""The leaning PCFG: small grammars that start with a lean in the text's direction, and vote."""

from treebench.parsers.lean_pcfg.parser import LeanPCFG

__all__ = ["LeanPCFG"]
