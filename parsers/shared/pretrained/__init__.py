"""Frozen Hugging Face encoders. Only `spans` can be imported without loading torch."""
