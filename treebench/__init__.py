"""Unsupervised constituency parsers, prepared, trained and scored one way."""
