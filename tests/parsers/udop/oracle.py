"""U-DOP by listing every tree, fragment and derivation.

A tree or a fragment is a tag, the site `X`, or a pair of them.
"""

import math
from collections import Counter
from functools import cache
from itertools import product

SITE, FLOOR = "X", 1e-12


@cache
def trees(tags):
    if len(tags) == 1:
        return list(tags)
    splits = range(1, len(tags))
    return [pair for at in splits for pair in product(trees(tags[:at]), trees(tags[at:]))]


@cache
def frontier(tree):
    return (*frontier(tree[0]), *frontier(tree[1])) if isinstance(tree, tuple) else (tree,)


def nodes(tree, start=0):
    """Each subtree of two tags or more, with its span."""
    if isinstance(tree, tuple):
        yield tree, (start, start + len(frontier(tree)))
        yield from nodes(tree[0], start)
        yield from nodes(tree[1], start + len(frontier(tree[0])))


@cache
def top_fragments(tree):
    """Each fragment at the root, with the subtrees that its sites stand for."""
    ways = [
        [(SITE, (child,)), *top_fragments(child)] if isinstance(child, tuple) else [(child, ())]
        for child in tree
    ]
    return [((left, right), (*under, *rest)) for (left, under), (right, rest) in product(*ways)]


def fragment_counts(train, tree_weight="tree", correction="none", longest=math.inf):
    counts = Counter()
    for tags in train:
        weight = {
            "tree": 1,
            "sentence": 1 / len(trees(tags)),
            "bod": {7: 0.6, 8: 0.3}.get(len(tags), 1),
        }[tree_weight]
        for tree in trees(tags):
            for node, (start, end) in nodes(tree):
                share = weight / (_mean_fragments(end - start) if correction == "equal" else 1)
                for fragment, _ in top_fragments(node):
                    if len(frontier(fragment)) <= longest:
                        counts["S" if node is tree else "X", fragment] += share
    return counts


@cache
def _mean_fragments(width):
    of_width = trees(("a",) * width)
    return sum(len(top_fragments(tree)) for tree in of_width) / len(of_width)


def normalised(counts, longest=math.inf):
    kept = {key: count for key, count in counts.items() if len(frontier(key[1])) <= longest}
    totals = {label: sum(n for key, n in kept.items() if key[0] == label) for label in "SX"}
    return Counter({key: count / totals[key[0]] for key, count in kept.items() if count})


def derivations(model, tree, label="S"):
    """Each as its probability and the labelled fragments that it uses."""
    for fragment, under in top_fragments(tree):
        probability = max(model[label, fragment], FLOOR * (len(frontier(fragment)) == 2))
        if probability:
            for below in product(*(list(derivations(model, each, "X")) for each in under)):
                used = [(label, fragment), *(key for _, keys in below for key in keys)]
                yield probability * math.prod(each for each, _ in below), used


def analyse(model, tags):
    """The sentence's probability, its span marginals, and each fragment's expected count."""
    total, spans, counts = 0, Counter(), Counter()
    for tree in trees(tags):
        for probability, used in derivations(model, tree):
            total += probability
            spans.update({span: probability for _, span in nodes(tree)})
            for key in used:
                counts[key] += probability
    return total, *({key: n / total for key, n in each.items()} for each in (spans, counts))


def uml_dop(train, iterations):
    seen = {fragment for _, fragment in fragment_counts(train)}
    halves, models = (train[0::2], train[1::2]), []
    for own, other in halves, halves[::-1]:
        model = normalised(fragment_counts(own, "sentence", "equal"))
        for _ in range(iterations):
            counts = Counter()
            for tags in other:
                counts.update(analyse(model, tags)[2])
            model = normalised({key: count for key, count in counts.items() if key[1] in seen})
        models.append(model)
    return Counter({key: (models[0][key] + models[1][key]) / 2 for key in models[0] | models[1]})
