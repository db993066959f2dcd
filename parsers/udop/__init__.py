"""U-DOP and UML-DOP: unsupervised data-oriented parsing.

Bod (CoNLL 2006), "Unsupervised Parsing with U-DOP", and Bod (COLING-ACL 2006), "An All-Subtrees
Approach to Unsupervised Parsing".
"""

from treebench.parsers.udop.parser import UDOP

__all__ = ["UDOP"]
