"""Collins's (1997) three lexicalised models."""

from treebench.parsers.supervised.grammars.collins.parser import Collins

__all__ = ["Collins"]
