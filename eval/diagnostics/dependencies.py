"""The dependency score: a head table turns a labelled tree into one arc for each word."""

from collections.abc import Sequence
from typing import NamedTuple

from treebench.data.trees.heads import HeadTable
from treebench.data.trees.punctuation import scored_without
from treebench.data.trees.transforms import Node, bare, has_labels, linked
from treebench.data.trees.tree import Tree
from treebench.support.errors import TreebenchError

ROOT = -1


class Arc(NamedTuple):
    head: int
    """The position of the word that this one depends on, or `ROOT`."""
    relation: tuple[str, str, str]
    """The labels of the parent, the head child and the dependent. Any tag is written `TAG`."""


def arcs(tree: Tree, table: HeadTable) -> list[Arc]:
    """An arc for each token of a tree that has no null elements and no function tags."""

    def name(node: Node) -> str:
        return node.label if node.children else "TAG"

    root = linked(tree)
    found = [Arc(ROOT, ("", "", name(root)))] * len(tree)
    head_words: dict[Node, int] = {}
    for node in root.bottom_up():
        if not node.children:
            head_words[node] = node.start
            continue
        head = node.children[0]
        if len(node.children) > 1:
            head = node.children[table.head(node.label, [child.label for child in node.children])]
        head_words[node] = head_words[head]
        for child in node.children:
            if child is not head:
                relation = node.label, name(head), name(child)
                found[head_words[child]] = Arc(head_words[head], relation)
    return found


def dependency_scores(
    gold: Sequence[Tree], predicted: Sequence[Tree], table: HeadTable
) -> dict[str, float]:
    """The percentage of words with the right head, and of those with the right relation too.

    The gold tags say which tokens are punctuation. Punctuation goes before any head is looked for.
    """
    marks = scored_without(table.punctuation, gold)
    words = heads = relations = 0
    is_labelled = {"gold": False, "predicted": False}
    for number, pair in enumerate(zip(gold, predicted, strict=True), 1):
        wanted, found = (bare(tree.unwrapped()) for tree in pair)
        if len(wanted) != len(found):
            raise TreebenchError(
                f"sentence {number} has {len(wanted)} tokens in the gold tree, "
                f"and {len(found)} in the predicted one"
            )
        is_labelled["gold"] |= has_labels(wanted)
        is_labelled["predicted"] |= has_labels(found)
        kept = [tag not in marks for tag in wanted.tags]
        if not any(kept):
            continue
        both = (arcs(tree.keeping(kept), table) for tree in (wanted, found))
        for right, given in zip(*both, strict=True):
            words += 1
            heads += right.head == given.head
            relations += right == given
    for side, is_so in is_labelled.items():
        if not is_so:
            raise TreebenchError(
                f"the {side} trees have no labels, so they have no dependencies: "
                "a head table finds a phrase's head by its label and those of its children"
            )
    return {"heads": 100 * heads / max(words, 1), "relations": 100 * relations / max(words, 1)}
