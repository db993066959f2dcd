"""Seeded random trees, and the many ways in which files hold them."""

from itertools import pairwise

from treebench.data.trees.tree import Tree

WORDS = ("the", "dog", "barks", "猫", "é", "3.5", "a/b", "'s", '"', "#", ";", "%", "-lrb-", "*")
TAGS = ("DT", "NN", "VB", "PRP$", ",", ".", "-LRB-")
LABELS = ("S", "NP", "VP", "PP", "NP-SBJ=2")


def random_spans(rng, start, end, *, unary=0.0, binary=False):
    """In opening order. `unary` is the chance of each further bracket over the same words."""
    spans = [(start, end)] * (end - start > 1)
    while rng.random() < unary:
        spans.append((start, end))
    if end - start > 1:
        size = 1 if binary else min(end - start - 1, rng.choice((1, 1, 2, 3)))
        cuts = [start, *sorted(rng.sample(range(start + 1, end), size)), end]
        for left, right in pairwise(cuts):
            spans += random_spans(rng, left, right, unary=unary, binary=binary)
    return spans


def random_tree(rng, length=None, *, words=WORDS, tags=TAGS, labels=LABELS, **shape):
    length = length or rng.choice((1, 2, 3, 4, 5, 7, 10, 11, 15))
    leaves = Tree(tuple(rng.choices(words, k=length)), tuple(rng.choices(tags, k=length)), ())
    return reparsed(rng, leaves, labels=labels, **shape)


def reparsed(rng, tree, labels=("X",), **shape):
    """Another tree over the same tagged words."""
    spans = random_spans(rng, 0, len(tree), **shape)
    return Tree(tree.words, tree.tags, tuple((*span, rng.choice(labels)) for span in spans))


def written(tree, leaf="({tag} {word})", opening="({label} ", closing=")"):
    parts = [leaf.format(tag=t, word=w) for t, w in zip(tree.tags, tree.words, strict=True)]
    for start, end, label in reversed(tree.brackets):
        parts[start] = opening.format(label=label) + parts[start]
        parts[end - 1] += closing
    return " ".join(parts)


def write(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path
