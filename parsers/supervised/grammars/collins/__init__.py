"""Collins (ACL 1997), "Three Generative, Lexicalised Models for Statistical Parsing"."""

from treebench.parsers.supervised.grammars.collins.parser import Collins

__all__ = ["Collins"]
