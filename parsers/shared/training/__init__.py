"""Budgets, signals, checkpoints and progress for any slow model. It imports no torch."""
