"""The parser interface and every model."""
