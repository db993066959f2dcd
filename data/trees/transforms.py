"""Trees as linked nodes, their productions, and a binarisation that can be undone.

Nothing here recurses, so a tree may be as deep as the readers allow.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from treebench.data.trees.tree import NO_LABEL, TRACE_TAG, Tree, base_label

_base_label = lru_cache(maxsize=1 << 14)(base_label)


@dataclass(slots=True, eq=False)
class Node:
    """A phrase or, if it has no children, a word's tag."""

    label: str
    start: int
    end: int
    children: list["Node"] = field(default_factory=list)

    def top_down(self) -> Iterator["Node"]:
        """This node and all below it, as their brackets open. Children may change on the way."""
        waiting = [self]
        while waiting:
            node = waiting.pop()
            yield node
            waiting += reversed(node.children)

    def bottom_up(self) -> list["Node"]:
        """All nodes below this one and then this one, as their brackets close."""
        nodes, waiting = [], [self]
        while waiting:
            nodes.append(waiting.pop())
            waiting += nodes[-1].children
        return nodes[::-1]


def linked(tree: Tree) -> Node:
    """The root node. For a lone word without a bracket, that is its tag."""
    found: list[Node] = []  # The nodes that have no parent yet, leftmost last.
    position = len(tree)
    for start, end, label in reversed(tree.brackets):
        while position > start:
            position -= 1
            found.append(Node(tree.tags[position], position, position + 1))
        node = Node(label, start, end)
        while found and found[-1].start < end:
            node.children.append(found.pop())
        found.append(node)
    return found[0] if found else Node(tree.tags[0], 0, 1)


def flattened(root: Node, words: Sequence[str]) -> Tree:
    """The inverse of `linked`."""
    nodes = list(root.top_down())
    return Tree(
        tuple(words),
        tuple([node.label for node in nodes if not node.children]),
        tuple([(node.start, node.end, node.label) for node in nodes if node.children]),
    )


def bare(tree: Tree) -> Tree:
    """The tree without null elements, function tags and indices. Unary chains stay."""
    if TRACE_TAG in tree.tags:
        tree = tree.keeping([tag != TRACE_TAG for tag in tree.tags])
    return Tree(
        tree.words,
        tuple(map(_base_label, tree.tags)),
        tuple([(start, end, _base_label(label)) for start, end, label in tree.brackets]),
    )


def has_labels(tree: Tree) -> bool:
    """Whether any phrase has a label that says something."""
    return any(label not in ("", NO_LABEL) for _, _, label in tree.brackets)


def productions(tree: Tree) -> list[tuple[str, tuple[str, ...]]]:
    """Each phrase's label with those of its children, top down."""
    return [
        (node.label, tuple([child.label for child in node.children]))
        for node in linked(tree).top_down()
        if node.children
    ]


def binarise(tree: Tree, vertical: int = 1, horizontal: int | None = None) -> Tree:
    """At most two children for each phrase, with the context that Klein and Manning (2003) keep.

    A label is followed by those of its `vertical` − 1 nearest ancestors. All children but the
    first hang from a new node, whose label adds the `horizontal` siblings before it (None: all).
    So in a sentence, `NP → DT JJ NN` may become

        NP S → DT, NP S(DT)        NP S(DT) → JJ, NP S(JJ)        NP S(JJ) → NN

    No treebank's label has a space or a bracket, so `unbinarise` can always undo this.
    """
    root = linked(tree)
    for node in [node for node in root.top_down() if node.children]:
        children = node.children
        siblings = [category(child.label) for child in children]
        for child in children:
            if child.children:
                child.label = " ".join([child.label, *node.label.split(" ")][:vertical])
        holder = node
        for index in range(1, len(children)):
            remembered = siblings[0 if horizontal is None else max(index - horizontal, 0) : index]
            rest = Node(f"{node.label}({' '.join(remembered)})", children[index].start, node.end)
            holder.children = [children[index - 1], rest]
            holder = rest
        holder.children = children[-1:]
    return flattened(root, tree.words)


def unbinarise(tree: Tree) -> Tree:
    brackets = [
        (start, end, category(label)) for start, end, label in tree.brackets if not is_rest(label)
    ]
    return Tree(tree.words, tree.tags, tuple(brackets))


def is_rest(label: str) -> bool:
    """Whether `binarise` made this label for the rest of a phrase's children."""
    return label.endswith(")")


def category(label: str) -> str:
    """A label without the context that `binarise` added."""
    return label.partition("(")[0].partition(" ")[0]
