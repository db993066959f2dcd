"""What a neural parser of your own needs. docs/new-model.md describes it.

The names in `__all__` are public. Importing this module loads torch.
"""

from treebench.parsers.shared.neural.batches import Batch, of_one_length, of_similar_length
from treebench.parsers.shared.neural.model import History, Loss, Optimiser, Position
from treebench.parsers.shared.neural.parser import NeuralParser, language_model_figures

__all__ = [
    "Batch",
    "History",
    "Loss",
    "NeuralParser",
    "Optimiser",
    "Position",
    "language_model_figures",
    "of_one_length",
    "of_similar_length",
]
