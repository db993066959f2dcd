"""The links of one sentence, and the rules that say which may be added next.

A link from a base to a head has depth 0 if the head is in the base's smallest bracket, and depth
1 if it is in the next larger one. Every new link has the newest word, k, at one end.
"""

import numpy as np

from treebench.parsers.ccl.lexicon import LEFT, RIGHT, Records
from treebench.parsers.shared.compiled import inner

NONE = -1
BOTH_DEPTHS = 0b11
"""A set of depths has bit d set for depth d."""

Violation = tuple[int, int]
"""Position and depth of a link whose bracket k has cut into. It must be mended before k + 1."""

# One side of one word. A link always goes to the first word not yet reached, so the last one
# tells nearly all.
SIDE = np.dtype(
    [
        ("links", np.int32),  # how many go out
        ("head", np.int32),  # of the last of them
        ("depth", np.int32),
        ("head0", np.int32),  # of the last with depth 0
        ("base", np.int32),  # of the one link that may come in
        ("base_depth", np.int32),
        ("wall", np.int32),  # no link may go beyond it
        ("used", np.int32),  # adjacency points taken by the links so far
    ],
    align=True,
)
CANDIDATE = np.dtype([("base", np.int32), ("head", np.int32), ("depths", np.int32)], align=True)


@inner
def clear_word(sides: Records, position: int) -> None:
    """Remove a word's links. `sides` is [position, side], here and below."""
    for side in range(2):
        own = sides[position, side]
        own.links = own.depth = own.base_depth = own.used = 0
        own.head = own.head0 = own.base = own.wall = NONE


@inner
def side_of(base: int, head: int) -> int:
    return RIGHT if head > base else LEFT


@inner
def reach(sides: Records, position: int, side: int) -> int:
    """The furthest word at the end of a path of links."""
    while sides[position, side].head != NONE:
        position = sides[position, side].head
    return position


@inner
def reach0(sides: Records, position: int, side: int) -> int:
    """As `reach`, for paths that begin with depth 0."""
    head = sides[position, side].head0
    return position if head == NONE else reach(sides, head, side)


@inner
def next_depths(sides: Records, base: int, head: int) -> int:
    """The depths open to a base's next link, whose head lies just beyond its reach."""
    own = sides[base, side_of(base, head)]
    direction = head - base
    if own.wall != NONE and (head - own.wall) * direction > 0:
        return 0
    if own.depth == 1 or (own.base != NONE and (head - own.base) * direction > 0):
        return 0b10
    return BOTH_DEPTHS


@inner
def add_link(sides: Records, base: int, head: int, depth: int, violation: Violation) -> Violation:
    """Add a link, and return the violation that then stands."""
    side = side_of(base, head)
    own, other = sides[base, side], sides[head, 1 - side]
    own.links += 1
    own.head, own.depth = head, depth
    other.base, other.base_depth = base, depth
    if depth == 0:
        own.head0 = head
    else:
        for covered in range(reach(sides, base, LEFT), base):
            if sides[covered, RIGHT].wall == NONE:
                sides[covered, RIGHT].wall = base
    if side == RIGHT:
        other.wall = base if depth == 1 else sides[base, LEFT].wall
        return NONE, 0

    position, its_depth = violation
    first = reach(sides, base, LEFT)
    if first <= position:
        position, its_depth = NONE, 0
    cut = sides[first, LEFT]
    is_nearer = cut.base > position or (cut.base == position and cut.base_depth < its_depth)
    if cut.base != NONE and is_nearer and reach(sides, cut.base, RIGHT) < base:
        position, its_depth = cut.base, cut.base_depth
    return position, its_depth


@inner
def list_candidates(sides: Records, k: int, violation: Violation, candidates: Records) -> int:
    """Write the links now allowed: those into k, nearest first, then the one out of it.

    Returns their number. Links between k − 1 and k are never among them.
    """
    count = 0
    own = sides[k, LEFT]
    first, first0 = reach(sides, k, LEFT), reach0(sides, k, LEFT)
    position, violated_depth = violation

    base = sides[k - 1, LEFT].base if own.base == NONE else NONE
    while base != NONE and base >= position:
        depths = next_depths(sides, base, k)
        if base >= first:
            depths &= 0b01 if base >= first0 else 0b10
        if base == position:
            depths &= 1 << violated_depth
        if depths and (own.head == NONE or own.head >= base):
            candidate = candidates[count]
            candidate.base, candidate.head, candidate.depths = base, k, depths
            count += 1
        base = sides[base, LEFT].base

    head = first - 1
    if 0 <= head < k - 1:
        depths = next_depths(sides, k, head)
        last = reach(sides, head, RIGHT)
        if last >= k:
            depths &= 0b01 if reach0(sides, head, RIGHT) >= k else 0b10
        if own.base != NONE and (
            own.base_depth == 1 or reach(sides, head, LEFT) <= own.base <= last
        ):
            depths &= 1 << own.base_depth
        if position != NONE:
            depths &= 1 << own.depth
        if depths:
            candidate = candidates[count]
            candidate.base, candidate.head, candidate.depths = k, head, depths
            count += 1
    return count
