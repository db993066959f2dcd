"""Supervised parsers that build a tree from left to right, by beam search."""
