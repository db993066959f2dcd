"""The strength of every label at every point, and keeping the top lists in order.

Only learning needs this table: a label that has dropped out of a top list may come back.
"""

import numpy as np

from treebench.parsers.ccl.lexicon import EMPTY, Lexicon, Records
from treebench.parsers.shared.compiled import inner, kernel

# A hash table with linear probing, a power of two long. A free slot has the EMPTY point.
SLOT = np.dtype([("point", np.int32), ("label", np.int32), ("strength", np.float32)], align=True)
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


@inner
def _find(table: Records, point: int, label: int) -> int:
    """The slot of this label at this point, or the free one where it belongs."""
    mixed = np.uint64(point << 32 | label) * _GOLDEN_RATIO
    # Scaling the high bits keeps the slots in order, so a rehash runs straight through memory.
    index = int(np.int64(mixed >> np.uint64(33)) * len(table) >> 31)
    while table[index].point != EMPTY and (
        table[index].point != point or table[index].label != label
    ):
        index = (index + 1) & (len(table) - 1)
    return index


@kernel
def rehash(table: Records, larger: Records) -> None:
    for index in range(len(table)):
        if table[index].point != EMPTY:
            larger[_find(larger, table[index].point, table[index].label)] = table[index]


@inner
def strengthen(
    lexicon: Lexicon, table: Records, point: int, taught: Records, totals: Records
) -> int:
    """Add these entries to a point, and return the number of new slots. `totals` is scratch."""
    # The table is too large for the cache. In a loop of their own, the waits for it overlap.
    new_slots = 0
    for index in range(len(taught)):
        slot = table[_find(table, point, taught[index].label)]
        new_slots += slot.point == EMPTY
        slot.point, slot.label = point, taught[index].label
        slot.strength += taught[index].strength
        totals[index] = slot.strength

    facts, top = lexicon.points[point], lexicon.top[point]
    last = len(top) - 1
    for index in range(len(taught)):
        label, strength = taught[index].label, totals[index]
        if strength < top[last].strength:
            continue
        rank = 0
        while rank < min(facts.size, last) and top[rank].label != label:
            rank += 1
        facts.size = max(facts.size, rank + 1)
        while rank > 0 and top[rank - 1].strength <= strength:
            top[rank] = top[rank - 1]
            rank -= 1
        top[rank].label, top[rank].strength = label, strength
    return new_slots
