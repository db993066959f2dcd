"""The strength of every label at every point, and keeping the top lists in order.

Only learning needs this table: a label that has dropped out of a top list may come back.
"""

import numpy as np

from treebench.parsers.ccl.compiled import inner, kernel
from treebench.parsers.ccl.lexicon import EMPTY, Lexicon, Records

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
def strengthen(lexicon: Lexicon, table: Records, point: int, lesson: Records, size: int) -> int:
    """Add the first `size` entries of a lesson to a point. Returns the number of new slots."""
    facts, top = lexicon.points[point], lexicon.top[point]
    new_slots = 0
    for index in range(size):
        label = lesson[index].label
        slot = table[_find(table, point, label)]
        new_slots += slot.point == EMPTY
        strength = slot.strength + lesson[index].strength
        slot.point, slot.label, slot.strength = point, label, strength

        last = len(top) - 1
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
