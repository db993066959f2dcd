"""Frozen Hugging Face encoders. Only `votes` can be imported without loading torch."""
