"""One grammar's figures for one sentence, by listing every tree. All is in float64."""

from collections import Counter

import numpy as np

from tests.helpers import binary_trees


def probabilities(grammar, smoothing):
    """The root [K], the left and right children [child, parent], and the words [word, T]."""
    left, right = np.split(grammar.rules / grammar.rules.sum(axis=0), 2, axis=1)
    words = grammar.words.astype(np.float64) + smoothing
    return grammar.root / grammar.root.sum(), left, right, words / words.sum(axis=0)


def tree_probability(tables, words, tree):
    """The sum over all labellings of one tree."""
    root, left, right, emissions = tables

    def inside(start, end):
        """[symbol], with the nonterminals first."""
        if end - start == 1:
            return np.concatenate([np.zeros(len(root)), emissions[words[start]]])
        split = max((e for s, e in tree if s == start and e < end), default=start + 1)
        phrases = (inside(start, split) @ left) * (inside(split, end) @ right)
        return np.concatenate([phrases, np.zeros(emissions.shape[1])])

    return root @ inside(0, len(words))[: len(root)]


def masses(tables, words, weight):
    """Each tree's probability, times `weight(start, end)` for each of its spans."""
    return {
        tree: tree_probability(tables, words, tree) * np.prod([weight(*span) for span in tree])
        for tree in binary_trees(0, len(words))
    }


def marginals(tables, words, weight):
    by_tree, found = masses(tables, words, weight), Counter()
    for tree, mass in by_tree.items():
        found.update(dict.fromkeys(tree, mass / sum(by_tree.values())))
    return found


def counts(tables, words, weight):
    """The expected counts, shaped as the tables are."""
    root, left, right, emissions = tables
    size, found = len(root), [np.zeros_like(table) for table in tables]
    total = sum(masses(tables, words, weight).values())
    for tree in binary_trees(0, len(words)):
        inside, halves = {}, {}
        for at, word in enumerate(words):
            inside[at, at + 1] = np.concatenate([np.zeros(size), emissions[word]])
        for start, end in reversed(tree):
            split = max(e for s, e in inside if s == start)
            halves[start, end] = (start, split), (split, end)
            phrases = (inside[start, split] @ left) * (inside[split, end] @ right)
            inside[start, end] = np.concatenate([phrases, np.zeros(emissions.shape[1])])
        share = np.prod([weight(*span) for span in tree]) / total
        posterior = {tree[0]: share * root * inside[tree[0]][:size]}
        found[0] += posterior[tree[0]]
        for span in tree:
            for side, child in enumerate(halves[span], 1):
                given_parent = tables[side] * inside[child][:, None]
                joint = given_parent / given_parent.sum(axis=0) * posterior[span][:size]
                found[side] += joint
                posterior[child] = joint.sum(axis=1)
        for at, word in enumerate(words):
            found[3][word] += posterior[at, at + 1][size:]
    return found


def mark_weight(after_mark, crossing):
    edges = {0, len(after_mark), *np.flatnonzero(after_mark)}

    def weight(start, end):
        if not any(after_mark[start + 1 : end]):
            return 1
        return (1 if start in edges else crossing[0]) * (1 if end in edges else crossing[1])

    return weight


def log_probability(tables, words):
    """The inside algorithm in logs, for sentences with too many trees to list."""
    root, left, right, emissions = tables
    size, length = len(root), len(words)
    # [start, end, parent]: the log of a span's inside vector, as a left child and as a right one.
    as_left, as_right = np.zeros((2, length + 1, length + 1, size))
    at = np.arange(length)
    as_left[at, at + 1] = np.log(emissions[words] @ left[size:])
    as_right[at, at + 1] = np.log(emissions[words] @ right[size:])
    for width in range(2, length + 1):
        start = np.arange(length - width + 1)
        first, splits = start[:, None], start[:, None] + np.arange(1, width)
        terms = as_left[first, splits] + as_right[splits, first + width]
        top = terms.max(axis=(1, 2))[:, None]
        inside = np.exp(terms - top[:, None]).sum(axis=1)
        as_left[start, start + width] = np.log(inside @ left[:size]) + top
        as_right[start, start + width] = np.log(inside @ right[:size]) + top
    return np.log(inside[0] @ root) + top[0, 0]
