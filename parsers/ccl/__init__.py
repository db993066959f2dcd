"""CCL, the common cover link parser of Seginer (2007), "Fast Unsupervised Incremental Parsing"."""

from treebench.parsers.ccl.parser import CCL

__all__ = ["CCL"]
