"""How well two words match, and from that the weight and depth of a link between them."""

from typing import NamedTuple

import numpy as np

from treebench.parsers.ccl.lexicon import EMPTY, LEFT, RIGHT, Lexicon, clear_offer, mean, show_offer
from treebench.parsers.shared.compiled import inner

ZERO = np.float32(0)


class Match(NamedTuple):
    score: np.float32
    label: int
    point: int
    """Counted from 1 along the word's side; 0 if nothing matched."""
    bound: np.float32
    """The best score at any point, even at one where labels tied."""


@inner
def no_match() -> Match:
    return Match(ZERO, 0, 0, ZERO)


@inner
def match(lexicon: Lexicon, word: int, side: int, used: int, other: int) -> Match:
    """Match a word's used points, and its first unused one, against the other word's offer."""
    show_offer(lexicon, other, 1 - side)
    score, label, chosen, bound = ZERO, 0, 0, ZERO
    point = 2 * word + side
    for number in range(1, used + 2):
        facts = lexicon.points[point]
        floor = mean(facts.stops, facts.updates)
        best, best_label, is_tied = ZERO, 0, False
        for rank in range(facts.size):
            entry = lexicon.top[point, rank]
            share = entry.strength / facts.updates
            if share <= floor or share < best:
                break
            value = min(share, lexicon.offered[entry.label])
            if value > best:
                best, best_label, is_tied = value, entry.label, False
            elif value == best:
                is_tied = True
        bound = max(bound, best)
        # A tie is no match. The unused point wins however weakly it matches.
        if best > 0 and not is_tied and (best > score or number > used):
            score, label, chosen = best, best_label, number
        point = facts.further
        if point == EMPTY:
            break
    clear_offer(lexicon, other, 1 - side)
    return Match(score, label, chosen, bound)


@inner
def weigh(lexicon: Lexicon, left: Match, right: Match) -> tuple[np.float32, np.float32, int]:
    """The weights of the rightward and the leftward link between two words, and their depth.

    The better match decides both. The word in its label, the prototype, stands in for one of the
    pair, and its statistics say which way a link should run.
    """
    left_decides = left.score > right.score
    best = left if left_decides else right
    if best.score == 0:
        return ZERO, ZERO, 0
    # A class label resembles its owner; a neighbour label resembles the other word.
    stands_for_left = left_decides == (best.label & 1 == 1)
    prototype = lexicon.points[2 * (best.label >> 1) + (RIGHT if stands_for_left else LEFT)]
    in_star, inbound = prototype.in_star, prototype.inbound

    evidence = in_star if inbound <= 0 and abs(in_star) >= abs(inbound) else inbound
    outward = min(best.score, mean(prototype.outbound, prototype.updates))
    inward = min(best.score, mean(evidence, prototype.updates))
    depth = 1 if outward <= 0 and in_star < 0 and inbound > 0 else 0
    if outward <= 0 and inward <= 0:
        # Without this, no link would ever be made: at first all the evidence is zero.
        inward = right.score if stands_for_left else left.score
        if outward == 0:
            outward = left.bound if stands_for_left else right.bound
    outward, inward = max(outward, ZERO), max(inward, ZERO)
    return (outward, inward, depth) if stands_for_left else (inward, outward, depth)
