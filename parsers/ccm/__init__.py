"""CCM: the constituent-context model.

Klein and Manning (ACL 2002), "A Generative Constituent-Context Model for Improved Grammar
Induction".
"""

from treebench.parsers.ccm.parser import CCM

__all__ = ["CCM"]
