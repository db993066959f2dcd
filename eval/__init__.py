"""Scores, significance, ensembles, tables and the report."""
