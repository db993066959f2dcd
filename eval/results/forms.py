"""A run's `test.forms`: its sentences as the treebank spells them."""

from collections.abc import Sequence
from pathlib import Path

from treebench.data.trees.tree import Tree
from treebench.eval.predictions.formats import first_difference
from treebench.support.errors import TreebenchError
from treebench.support.files import place, read_lines


def read_forms(path: Path, trees: Sequence[Tree]) -> list[tuple[str, ...]]:
    """The tokens of the file's first sentences, checked against the words of their trees."""
    sentences = []
    for tree, (number, line) in zip(trees, read_lines(path), strict=False):
        forms = tuple(line.split(" "))
        if first_difference(tree.words, forms) is not None:
            raise TreebenchError(f"{place(path, number)}: these are not the words of its tree")
        sentences.append(forms)
    if len(sentences) < len(trees):
        raise TreebenchError(f"{path}: it ends before sentence {len(sentences) + 1}")
    return sentences
