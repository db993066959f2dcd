"""The depth-bounded PCFG by listing trees. A tree is its spans in preorder."""

from collections import Counter
from itertools import product

import numpy as np

from tests.helpers import binary_trees


def halves(tree, start, end):
    split = max([j for i, j in tree if i == start and j < end], default=start + 1)
    return (start, split), (split, end)


def depth_of(tree, start, end, depth=1, is_right=False):
    """That of its deepest node that is not a word."""
    if end - start == 1:
        return 0
    left, right = halves(tree, start, end)
    return max(depth, depth_of(tree, *left, depth + is_right), depth_of(tree, *right, depth, True))


def allowed_trees(length, depth):
    trees = binary_trees(0, length)
    return [tree for tree in trees if depth is None or depth_of(tree, 0, length) <= depth]


def within_bound(grammar, depth, rounds=3000):
    """For the root, by applying the recurrence at all positions until it has settled."""
    if depth is None:
        return np.ones(len(grammar.root))
    rules, as_word = grammar.rules.astype(float), grammar.lexicon.astype(float).sum(1)
    h = dict.fromkeys(product("LR", range(1, depth + 2)), as_word)
    for _ in range(rounds):
        h |= {
            (side, d): as_word + rules @ h["R", d] @ h["L", d + (side == "R")]
            for side, d in product("LR", range(1, depth + 1))
        }
    return h["L", 1]


def tree_probabilities(grammar, depth, words):
    """Of each allowed tree with these words, summed over its labels."""

    def inside(tree, start, end):
        if end - start == 1:
            return grammar.lexicon[:, words[start]].astype(float)
        left, right = (inside(tree, *half) for half in halves(tree, start, end))
        return np.einsum("abc,b,c->a", grammar.rules.astype(float), left, right)

    root = grammar.root / within_bound(grammar, depth)
    return {tree: root @ inside(tree, 0, len(words)) for tree in allowed_trees(len(words), depth)}


def marginals(grammar, depth, words):
    trees, found = tree_probabilities(grammar, depth, words), Counter()
    for tree, probability in trees.items():
        found.update(dict.fromkeys(tree, probability / sum(trees.values())))
    return found


def labelled_trees(grammar, depth, words):
    """Each tree and labelling {span: category}, with its probability."""
    root, length = grammar.root / within_bound(grammar, depth), len(words)
    for tree in allowed_trees(length, depth):
        spans = [*tree, *((at, at + 1) for at in range(length))]
        for categories in product(range(len(root)), repeat=len(spans)):
            label = dict(zip(spans, categories, strict=True))
            probability = root[label[0, length]]
            for span in tree:
                left, right = halves(tree, *span)
                probability *= grammar.rules[label[span], label[left], label[right]]
            for at, word in enumerate(words):
                probability *= grammar.lexicon[label[at, at + 1], word]
            yield tree, label, probability


def expected_counts(grammar, depth, words):
    """Of the roots, and of each category's pairs and then words."""
    size, total = len(grammar.root), 0
    roots, outcomes = np.zeros(size), np.zeros((size, size**2 + grammar.lexicon.shape[1]))
    for tree, label, probability in labelled_trees(grammar, depth, words):
        total += probability
        roots[label[0, len(words)]] += probability
        for span in tree:
            left, right = halves(tree, *span)
            outcomes[label[span], label[left] * size + label[right]] += probability
        for at, word in enumerate(words):
            outcomes[label[at, at + 1], size**2 + word] += probability
    return roots / total, outcomes / total
