"""Turns what an earlier release stored into today's shape. No other module knows older formats.

Each step is pure and runs on reading, so stored files are never rewritten.
"""

from typing import Any

_MOVED_CLASSES = {
    f"treebench.parsers.{old}": f"treebench.parsers.{new}"
    for old, new in {
        "factored_pcfg.parser.RankSpacePCFG": "pcfg.factored.parser.RankSpacePCFG",
        "factored_pcfg.parser.SimpleCompoundPCFG": "pcfg.factored.parser.SimpleCompoundPCFG",
        "factored_pcfg.parser.SimplePCFG": "pcfg.factored.parser.SimplePCFG",
        "factored_pcfg.parser.TensorPCFG": "pcfg.factored.parser.TensorPCFG",
        "supervised.collins.Collins": "supervised.grammars.collins.Collins",
        "supervised.dop.DOP": "supervised.grammars.dop.DOP",
        "supervised.treebank_pcfg.TreebankPCFG": "supervised.grammars.treebank_pcfg.TreebankPCFG",
        "supervised.left_corner.LeftCorner": "supervised.transitions.left_corner.LeftCorner",
        "supervised.lr.ProbabilisticLR": "supervised.transitions.lr.ProbabilisticLR",
        "supervised.shift_reduce.ShiftReduce": "supervised.transitions.shift_reduce.ShiftReduce",
    }.items()
}
"""The import path under which a parser's class was first released, and its path today."""

_FIRST_PATHS = {new: old for old, new in _MOVED_CLASSES.items()}


def current_target(target: Any) -> Any:
    """Where to import the class that a config's `model._target_` names."""
    return _MOVED_CLASSES.get(str(target), target)


def first_target(target: Any) -> Any:
    """A class's first import path. Identities use it, so moving a class strands no run."""
    return _FIRST_PATHS.get(str(target), target)
