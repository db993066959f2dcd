"""Tensor operations with a hand-written or faster forward or backward pass."""
