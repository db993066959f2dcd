"""Trees from the attention of a frozen transformer (after Kim, Li and Lee 2021)."""

from treebench.parsers.attention.parser import Attention

__all__ = ["Attention"]
