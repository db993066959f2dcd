"""Unsupervised constituency parsers, prepared, trained and scored one way.

The public API is the names in `__all__` here, in `treebench.neural` and in `treebench.charts`.
Everything in the other submodules may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from treebench.api.functions import (
        Dataset,
        induce,
        load_dataset,
        load_run,
        results,
        score,
        train,
    )
    from treebench.api.run import Run
    from treebench.data.trees.tree import Sentence, Tree
    from treebench.parsers.base import Parser
    from treebench.support.errors import TreebenchError

__all__ = [
    "Dataset",
    "Parser",
    "Run",
    "Sentence",
    "Tree",
    "TreebenchError",
    "induce",
    "load_dataset",
    "load_run",
    "results",
    "score",
    "train",
]

_HOMES = {
    "Parser": "parsers.base",
    "Run": "api.run",
    "Sentence": "data.trees.tree",
    "Tree": "data.trees.tree",
    "TreebenchError": "support.errors",
}


def __getattr__(name: str) -> object:
    """Import on first use, so that the command line does not wait for nltk."""
    if name not in __all__:
        raise AttributeError(f"module 'treebench' has no attribute {name!r}")
    return getattr(import_module(f"treebench.{_HOMES.get(name, 'api.functions')}"), name)


def __dir__() -> list[str]:
    return list(__all__)
