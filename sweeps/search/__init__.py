"""Bayesian optimisation: search spaces, proposals, and the journal of trials."""
