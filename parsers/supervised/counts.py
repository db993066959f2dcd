"""What the counting models learn: events, as tuples of text, and how often each was seen."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import accumulate, pairwise

import numpy as np

from treebench.data.trees.transforms import Node, linked
from treebench.data.trees.tree import Tree
from treebench.parsers.shared.storage import Arrays

Counts = Counter[tuple[str, ...]]

# No label has a bracket, so these keep tags and the root apart from phrases of the same name.
TOP = "TOP)"
_TAG = "("


def tag_symbol(tag: str) -> str:
    return _TAG + tag


def is_tag(symbol: str) -> bool:
    return symbol.startswith(_TAG)


def symbol_of(node: Node) -> str:
    return node.label if node.children else tag_symbol(node.label)


def under_top(tree: Tree) -> Node:
    return Node(TOP, 0, len(tree), [linked(tree)])


def count_productions(trees: Iterable[Tree], vertical: int) -> Counts:
    """An event is a phrase's label, the `vertical` − 1 labels above it, and its children."""
    counts = Counts()
    for tree in trees:
        waiting = [(under_top(tree), (TOP,) * vertical)]
        while waiting:
            node, context = waiting.pop()
            counts[*context, *map(symbol_of, node.children)] += 1
            waiting += [
                (child, (child.label, *context[:-1])) for child in node.children if child.children
            ]
    return counts


def witten_bell_weight(total: float, kinds: int, smoothing: float) -> float:
    """Witten and Bell's weight for a context seen `total` times, with `kinds` of outcome."""
    return total / (total + smoothing * kinds)


def pack(tables: Mapping[str, Counts]) -> tuple[list[str], Arrays]:
    """The texts that occur, and three arrays for each table."""
    numbers: dict[str, int] = {}
    arrays: Arrays = {}
    for name, counts in tables.items():
        parts = [numbers.setdefault(part, len(numbers)) for event in counts for part in event]
        arrays[f"{name}.parts"] = np.array(parts, np.int32)
        arrays[f"{name}.sizes"] = np.array(list(map(len, counts)), np.int32)
        arrays[f"{name}.counts"] = np.array(list(counts.values()), np.int32)
    return list(numbers), arrays


def unpack(name: str, texts: list[str], arrays: Arrays) -> Counts:
    parts = [texts[number] for number in arrays[f"{name}.parts"].tolist()]
    bounds = pairwise(accumulate(arrays[f"{name}.sizes"].tolist(), initial=0))
    events = [tuple(parts[start:end]) for start, end in bounds]
    return Counts(dict(zip(events, arrays[f"{name}.counts"].tolist(), strict=True)))


def count_chains(trees: Iterable[Tree]) -> Counts:
    """The lengths of unary chains. A beam search builds none longer than the longest of them."""
    return Counts(
        (str(size - (end - start > 1)),)
        for tree in trees
        for (start, end), size in Counter(tree.spans()).items()
    )


def longest_chain(chains: Counts) -> int:
    return max((int(size) for (size,) in chains), default=0)
