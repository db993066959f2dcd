"""PRPN: the Parsing-Reading-Predict Network of Shen, Lin, Huang and Courville (2018)."""

from treebench.parsers.prpn.parser import PRPN

__all__ = ["PRPN"]
