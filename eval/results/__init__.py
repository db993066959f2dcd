"""Finished runs, grouped into systems, and the published figures to set beside them."""
