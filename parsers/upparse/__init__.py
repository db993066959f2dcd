"""UPParse: a cascade of finite-state chunkers.

Ponvert, Baldridge and Erk (ACL 2011), "Simple Unsupervised Grammar Induction from Raw Text with
Cascaded Finite State Models".
"""

from treebench.parsers.upparse.parser import UPParse

__all__ = ["UPParse"]
