"""Feature CCM with weights in a dictionary by (status, feature), and every tree listed."""

import math
from collections import Counter

from tests.helpers import binary_trees


def spans(tags):
    return [(i, j) for i in range(len(tags)) for j in range(i + 1, len(tags) + 1)]


def events(tags, i, j):
    """The features of a span's yield, and those of its context."""
    first, last = tags[i], tags[j - 1]
    left, right = ("#", *tags)[i], (*tags, "#")[j]
    return (
        (("whole", tags[i:j]), ("ends", first, last), ("first", first), ("last", last)),
        (("context", left, right), ("left", left), ("right", right)),
    )


def score(weights, status, event):
    return sum(weights.get((status, feature), 0) for feature in event)


def tree_scores(weights, tags):
    """For each tree, the summed scores of all spans under the statuses that it gives them."""
    return {
        tree: sum(
            score(weights, int((i, j) in tree or j - i == 1), event)
            for i, j in spans(tags)
            for event in events(tags, i, j)
        )
        for tree in binary_trees(0, len(tags))
    }


def marginals(weights, tags):
    scores = tree_scores(weights, tags)
    total = sum(map(math.exp, scores.values()))
    found = Counter()
    for tree, tree_score in scores.items():
        found.update(dict.fromkeys(tree, math.exp(tree_score) / total))
    return dict(found)


def log_likelihood(weights, train):
    train = [tags for tags in train if len(tags) > 1]
    seen = [{events(t, *span)[kind] for t in train for span in spans(t)} for kind in (0, 1)]
    log_normalisers = [
        sum(math.log(sum(math.exp(score(weights, s, x)) for x in kind)) for kind in seen)
        for s in (0, 1)
    ]
    total = 0
    for tags in train:
        scores = tree_scores(weights, tags).values()
        constituents = 2 * len(tags) - 1
        total += math.log(sum(map(math.exp, scores)) / len(scores))
        total -= constituents * log_normalisers[1]
        total -= (len(spans(tags)) - constituents) * log_normalisers[0]
    return total
