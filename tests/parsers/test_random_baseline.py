"""`model=random` draws trees as Kim, Dyer and Rush do."""

import random
from collections import Counter, defaultdict

import pytest

from treebench.parsers.baselines import random_spans


def grown(length):
    """The probability of each tree, by splitting a uniformly chosen leaf again and again."""
    trees = {frozenset(): 1.0}
    for leaves in range(1, length):
        following = defaultdict(float)
        for spans, probability in trees.items():
            for leaf in range(leaves):
                moved = {(start + (start > leaf), end + (end > leaf)) for start, end in spans}
                following[frozenset({*moved, (leaf, leaf + 2)})] += probability / leaves
        trees = following
    return trees


@pytest.mark.parametrize("length", [1, 2, 4, 5])
def test_trees_are_as_frequent_as_splitting_leaves_makes_them(length):
    rng, draws = random.Random(0), 20_000
    counts = Counter(frozenset(random_spans(length, rng)) for _ in range(draws))
    assert {tree: n / draws for tree, n in counts.items()} == pytest.approx(grown(length), abs=0.01)
