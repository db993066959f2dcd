"""Reading one more word: the greedy choice of its links."""

from typing import NamedTuple

import numpy as np

from treebench.parsers.ccl.lexicon import LEFT, RIGHT, Lexicon, Records, strong_labels
from treebench.parsers.ccl.links import (
    CANDIDATE,
    NONE,
    SIDE,
    Violation,
    add_link,
    clear_word,
    list_candidates,
    side_of,
)
from treebench.parsers.ccl.weights import ZERO, match, no_match, weigh
from treebench.parsers.shared.compiled import inner

WEIGHING = np.dtype(
    [
        ("round", np.int64),  # the last in which the candidate was listed
        ("depths", np.int32),
        ("weight", np.float32),
        ("depth", np.int32),
        ("point", np.int32),
    ],
    align=True,
)


class Chart(NamedTuple):
    """The state of one sentence. Each sentence in turn writes over it."""

    sides: Records
    """[position, side]"""
    candidates: Records
    weighings: Records
    """[position of the end that is not k, direction]"""
    rounds: Records
    """One counter, never reset, so that the weighings need no clearing."""


def empty_chart(length: int) -> Chart:
    return Chart(
        np.zeros((length, 2), SIDE),
        np.zeros(length, CANDIDATE),
        np.zeros((length, 2), WEIGHING),
        np.zeros(1, np.int64),
    )


@inner
def link_word(lexicon: Lexicon, chart: Chart, words: Records, k: int, after_stop: bool) -> None:
    """Add all links between word k and the words before it."""
    sides = chart.sides
    clear_word(sides, k)
    if k == 0 or after_stop:
        return

    # The adjacent pair is weighed once, and may be linked both ways.
    violation = (NONE, 0)
    left = match(lexicon, words[k - 1], RIGHT, sides[k - 1, RIGHT].used, words[k])
    right = match(lexicon, words[k], LEFT, sides[k, LEFT].used, words[k - 1])
    rightward, leftward, depth = weigh(lexicon, left, right)
    if rightward > 0:
        violation = _take(sides, k - 1, k, depth, left.point, violation)
    if leftward > 0:
        violation = _take(sides, k, k - 1, depth, right.point, violation)

    chart.rounds[0] += 1  # a gap, so that no weighing carries over from the last word
    while True:
        count = list_candidates(sides, k, violation, chart.candidates)
        if count == 0:
            return
        chart.rounds[0] += 1
        best, depth, point = _choose(lexicon, chart, words, count)
        if best == NONE:
            if violation[0] == NONE:
                return
            best = _force(lexicon, chart.candidates, words, count)
            depth = 0 if chart.candidates[best].depths & 1 else 1
        chosen = chart.candidates[best]
        violation = _take(sides, chosen.base, chosen.head, depth, point, violation)


@inner
def _take(
    sides: Records, base: int, head: int, depth: int, point: int, violation: Violation
) -> Violation:
    own = sides[base, side_of(base, head)]
    own.used = max(own.used, point)
    return add_link(sides, base, head, depth, violation)


@inner
def _choose(lexicon: Lexicon, chart: Chart, words: Records, count: int) -> tuple[int, int, int]:
    """The best candidate of positive weight, or NONE, with its depth and the point it uses.

    A fresh candidate, one that takes no used point, is preferred, but only as far as the order
    of the list allows: a heavier stale one further down still displaces it.
    """
    best, depth, point = NONE, 0, 0
    heaviest, seen_fresh = ZERO, False
    for index in range(count):
        candidate = chart.candidates[index]
        base, head = candidate.base, candidate.head
        side = side_of(base, head)
        used = chart.sides[base, side].used

        # A candidate unchanged since the last round keeps its weight, even if `used` has moved.
        weighing = chart.weighings[min(base, head), side]
        if weighing.round != chart.rounds[0] - 1 or weighing.depths != candidate.depths:
            own, other = match(lexicon, words[base], side, used, words[head]), no_match()
            if own.score == 0:
                head_used = chart.sides[head, 1 - side].used
                other = match(lexicon, words[head], 1 - side, head_used, words[base])
            left, right = (own, other) if side == RIGHT else (other, own)
            rightward, leftward, weighing.depth = weigh(lexicon, left, right)
            weight = rightward if side == RIGHT else leftward
            weighing.weight = weight if candidate.depths >> weighing.depth & 1 else ZERO
            weighing.depths, weighing.point = candidate.depths, own.point
        weighing.round = chart.rounds[0]

        weight = weighing.weight
        if weight <= 0:
            continue
        is_fresh = not 0 < weighing.point <= used
        is_better = weight > heaviest
        if side == LEFT:
            wins_tie = weight == heaviest and head > chart.candidates[best].base
            is_better = is_fresh == seen_fresh and (is_better or wins_tie)
        if is_better or (is_fresh and not seen_fresh):
            best, depth, point = index, weighing.depth, weighing.point
            heaviest = weight
            seen_fresh |= is_fresh
    return best, depth, point


@inner
def _force(lexicon: Lexicon, candidates: Records, words: Records, count: int) -> int:
    """The link that mends a violation: that of the strongest base, and then the shortest."""
    best, best_merit = 0, (-1, ZERO, 0)
    for index in range(count):
        base, head = candidates[index].base, candidates[index].head
        point = 2 * words[base] + side_of(base, head)
        peak = lexicon.top[point, 0].strength  # zero in an empty list
        merit = (strong_labels(lexicon, point), peak, -abs(head - base))
        if merit > best_merit:
            best, best_merit = index, merit
    return best
