"""Frozen word vectors: from a file, ELMo's character CNN or a Hugging Face model, or random."""

from treebench.parsers.shared.vectors.lookup import WordVectors

__all__ = ["WordVectors"]
