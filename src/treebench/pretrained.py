"""A frozen Hugging Face encoder that gives states and attention for words, not for their pieces.

docs/models/lean-pcfg.md describes it. The names in `__all__` are public. Importing this module
loads torch.
"""

from treebench.parsers.shared.pretrained.encoder import Encoder, Reading

__all__ = ["Encoder", "Reading"]
