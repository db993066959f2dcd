"""Closed forms for how often a fragment occurs among all the binary trees of a sentence."""

import math
from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]
TreeWeight = Literal["bod", "sentence", "tree"]
Correction = Literal["equal", "none"]


@cache
def trees(leaves: int) -> int:
    """The number of binary trees."""
    return math.comb(2 * leaves - 2, leaves - 1) // leaves if leaves else 0


@cache
def tree_counts(most: int) -> Doubles:
    """[leaves], from 0 to `most`."""
    return np.array([float(trees(leaves)) for leaves in range(most + 1)])


def fragments(most: int) -> list[int]:
    """[leaves]: the fragments at the roots of all trees over so many tags."""
    found, or_site = [0, 0], [0, 1]
    for leaves in range(2, most + 1):
        found.append(sum(or_site[left] * or_site[leaves - left] for left in range(1, leaves)))
        or_site.append(found[leaves] + trees(leaves))
    return found


@cache
def span_weights(length: int, tree_weight: TreeWeight, correction: Correction) -> Doubles:
    """[width]: the weighted number of ways to complete a sentence's tree around a span."""
    tree_factor = {
        "bod": 1 if length <= 6 else 0.6 * 2.0 ** (7 - length),
        "sentence": 1 / trees(length),
        "tree": 1,
    }[tree_weight]
    weights, at_roots = np.zeros(length + 1), fragments(length)
    for width in range(2, length + 1):
        corrected = trees(width) / at_roots[width] if correction == "equal" else 1
        weights[width] = tree_factor * trees(length - width + 1) * corrected
    return weights


@cache
def node_shares(most: int) -> Doubles:
    """[size, run]: the share of the trees over `size` symbols with a node over a given run."""
    shares = np.zeros((most + 1, most + 1))
    for size in range(2, most + 1):
        for run in range(2, size + 1):
            shares[size, run] = trees(run) * trees(size - run + 1) / trees(size)
    return shares
