"""PRPN: the Parsing-Reading-Predict Network.

Shen, Lin, Huang and Courville (ICLR 2018), "Neural Language Modeling by Jointly Learning Syntax and
Lexicon".
"""

from treebench.parsers.prpn.parser import PRPN

__all__ = ["PRPN"]
