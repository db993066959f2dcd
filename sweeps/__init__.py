"""Grids, Bayesian tuning and the executors that run them."""
