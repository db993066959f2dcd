"""Drawing dev and test sets from a pool of sentences."""

import random
from collections.abc import Mapping, Sequence
from itertools import islice

from treebench.data.treebanks.cleaning import Cleaned
from treebench.data.treebanks.layout import Splits
from treebench.support.errors import TreebenchError


def draw_splits(pool: Sequence[Cleaned], shares: Mapping[str, float], seed: int) -> Splits:
    """Hold out these shares of the distinct sentences. All copies of a sentence stay together.

    Sentences are copies if they have the same words, whatever their case, marks and trees.
    """
    first_copies: dict[str, int] = {}
    originals = [first_copies.setdefault(each.key.lower(), n) for n, each in enumerate(pool)]
    # Copies are shuffled too and then passed over, so that an edit which makes two sentences
    # equal changes the draw only at its margins.
    order = [number for number, each in enumerate(pool) if each.key]
    random.Random(seed).shuffle(order)
    order = [number for number in order if originals[number] == number]
    if 0 < len(order) <= len(shares):
        raise TreebenchError(
            f"{' and '.join(shares)} cannot be drawn: that takes {len(shares) + 1} distinct "
            f"sentences or more, and the data has {len(order)}"
        )
    homes = assign(order, {split: max(1, int(s * len(order))) for split, s in shares.items()})
    splits: Splits = {split: [] for split in ("train", *shares)}
    for cleaned, original in zip(pool, originals, strict=True):
        splits[homes.get(original, "train")].append(cleaned)
    return splits


def assign(order: Sequence[int], sizes: Mapping[str, int]) -> dict[int, str]:
    """The split of each held-out sentence: the splits take their sizes from `order`, in turn."""
    drawn = iter(order)
    return {number: split for split, size in sizes.items() for number in islice(drawn, size)}
