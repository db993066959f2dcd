"""A frozen Hugging Face encoder that gives states and attention for words, not for their pieces.

docs/new-model.md describes it. The names in `__all__` are public. Importing it loads torch.
"""

from treebench.parsers.shared.pretrained.encoder import Encoder, Reading

__all__ = ["Encoder", "Reading"]
