"""CCM: the constituent-context model of Klein and Manning (2002)."""

from treebench.parsers.ccm.parser import CCM

__all__ = ["CCM"]
