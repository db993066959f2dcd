"""Frozen word vectors: from a file, ELMo's character CNN or a Hugging Face model, or random."""

from treebench.parsers.vectors.lookup import WordVectors

__all__ = ["WordVectors"]
