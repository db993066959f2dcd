"""To and from `nltk.Tree`, which the Python API speaks. Importing nltk takes about a second."""

from typing import Any

import nltk

from treebench.data.trees.tree import NO_LABEL, Bracket, Tree
from treebench.support.errors import TreebenchError


def to_nltk(tree: Tree) -> nltk.Tree:
    nodes = [nltk.Tree(tag, [word]) for tag, word in zip(tree.tags, tree.words, strict=True)]
    ends = list(range(1, len(tree) + 1))  # Of the widest node so far that starts at each word.
    for start, end, label in reversed(tree.brackets):
        children, child = [], start
        while child < end:
            children.append(nodes[child])
            child = ends[child]
        nodes[start], ends[start] = nltk.Tree(label, children), end
    return nodes[0]


def from_nltk(root: Any) -> Tree:
    """Convert an `nltk.Tree`. A node over just one word is its tag, and a bare word gets `X`."""
    if not isinstance(root, nltk.Tree):
        raise TreebenchError(f"expected a tree, not {type(root).__name__}")
    words: list[str] = []
    tags: list[str] = []
    brackets: list[Bracket] = []
    waiting: list[tuple[Any, int | None]] = [(root, None)]  # With the bracket that it closes.
    while waiting:
        node, closes = waiting.pop()
        if closes is not None:
            brackets[closes] = (brackets[closes][0], len(words), str(node.label()))
        elif not isinstance(node, nltk.Tree):
            words.append(str(node))
            tags.append(NO_LABEL)
        elif not node:
            raise TreebenchError(f"the node {node.label()!r} has no children")
        elif len(node) == 1 and not isinstance(node[0], nltk.Tree):
            words.append(str(node[0]))
            tags.append(str(node.label()))
        else:
            waiting += [(node, len(brackets)), *((child, None) for child in reversed(node))]
            brackets.append((len(words), 0, ""))
    return Tree(tuple(words), tuple(tags), tuple(brackets))
