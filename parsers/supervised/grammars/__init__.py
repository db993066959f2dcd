"""Supervised parsers that count rules and parse with a chart."""
