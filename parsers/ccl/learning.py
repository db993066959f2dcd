"""Learning: parse a sentence, then update each adjacency point with the word that it met.

Updates wait until the sentence is parsed, and all of them read the lexicon as it was before it.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from treebench.parsers.ccl.lexicon import (
    EMPTY,
    ENTRY,
    LEFT,
    RIGHT,
    Lexicon,
    Records,
    clear_offer,
    empty_lexicon,
    mean,
    resized,
    show_offer,
    strong_labels,
)
from treebench.parsers.ccl.links import NONE, next_depths, reach
from treebench.parsers.ccl.search import Chart, empty_chart, link_word
from treebench.parsers.ccl.strengths import SLOT, rehash, strengthen
from treebench.parsers.shared.compiled import inner, kernel
from treebench.parsers.shared.marks import Text

BOUNDARY = -1

# Point `number` on this side of the word at `position` met the word at `met`, or a boundary.
EVENT = np.dtype([(name, np.int32) for name in ("position", "side", "number", "met")], align=True)
# What one side of a word adds to a point that meets it, apart from labels.
INCREMENT = np.dtype(
    [
        ("size", np.int32),
        ("in_star", np.float32),
        ("outbound", np.float32),
        ("inbound", np.float32),
    ],
    align=True,
)
FILLED = np.dtype([("points", np.int64), ("slots", np.int64)], align=True)


class Updates(NamedTuple):
    """The updates to the lexicon that one sentence gives."""

    events: Records
    increments: Records
    """[position, side]"""
    labels: Records
    """[position, side, rank]"""
    totals: Records
    """[rank] Scratch for one event."""


def learn(text: Text, words: int, top_labels: int, blocks: Iterable[range]) -> Lexicon:
    """A lexicon of so many words, learnt from each range of sentences in turn."""
    length = text.longest()
    chart = empty_chart(length)
    updates = Updates(
        # A word has up to two events on its left, and one on its right for each later word.
        np.empty(length * (length + 5) // 2, EVENT),
        np.zeros((length, 2), INCREMENT),
        np.zeros((length, 2, top_labels + 1), ENTRY),
        np.zeros(top_labels, np.float32),
    )
    lexicon = empty_lexicon(words, top_labels)
    table = np.zeros(2, SLOT)
    filled = np.array([(len(lexicon.points), 0)], FILLED)
    rehash(table[:0], table)  # compiled now, with the rest, even if there is nothing to learn
    for block in blocks:
        start = block.start
        while True:
            start, events = _learn(lexicon, table, filled, chart, updates, text, start, block.stop)
            if start == block.stop:
                break
            points, slots = filled[0].item()
            if points + events > len(lexicon.points):
                lexicon = resized(lexicon, 2 * (points + events))
            else:
                larger = np.zeros(1 << (2 * (slots + events * top_labels)).bit_length(), SLOT)
                rehash(table, larger)
                table = larger
    return resized(lexicon, filled[0]["points"])


@kernel
def _learn(
    lexicon: Lexicon,
    table: Records,
    filled: Records,
    chart: Chart,
    updates: Updates,
    text: Text,
    start: int,
    stop: int,
) -> tuple[int, int]:
    """Learn from sentences start … stop − 1, or up to one whose events might not fit.

    Returns the first sentence not learnt from, and its number of events.
    """
    for sentence in range(start, stop):
        begin, end = text.bounds[sentence], text.bounds[sentence + 1]
        words = text.words[begin:end]
        count = 0
        for k in range(len(words) + 1):
            is_end = k == len(words)
            after_stop = is_end or text.after_stop[begin + k]
            if not is_end:
                link_word(lexicon, chart, words, k, after_stop)
                count = _queue_left(chart.sides, k, after_stop, updates.events, count)
            count = _queue_right(chart.sides, k, after_stop, is_end, updates.events, count)

        points, slots = filled[0].points + count, filled[0].slots + count * lexicon.top.shape[1]
        if points > len(lexicon.points) or 2 * slots > len(table):
            return sentence, count
        _prepare_increments(lexicon, words, updates)
        _apply(lexicon, table, filled, words, updates, count)
    return stop, 0


@inner
def _queue(events: Records, count: int, position: int, side: int, number: int, met: int) -> int:
    event = events[count]
    event.position, event.side, event.number, event.met = position, side, number, met
    return count + 1


@inner
def _queue_left(sides: Records, k: int, after_stop: bool, events: Records, count: int) -> int:
    """Queue an event for each head of k's leftward links, then for the next word on its left."""
    own = sides[k, LEFT]
    met = k - 1
    for number in range(1, min(own.links, own.used) + 2):
        if number > own.links and (after_stop or met < 0 or not next_depths(sides, k, met)):
            return _queue(events, count, k, LEFT, number, BOUNDARY)
        count = _queue(events, count, k, LEFT, number, met)
        met = reach(sides, met, LEFT) - 1
    return count


@inner
def _queue_right(
    sides: Records, k: int, after_stop: bool, is_end: bool, events: Records, count: int
) -> int:
    """Queue an event for each word that faced k, back to the one that linked to it.

    Only the word beside a stop mark takes it for a boundary, and walls play no part.
    """
    position = k - 1
    while position != NONE:
        own = sides[position, RIGHT]
        is_linked = own.head == k
        number = own.links if is_linked else own.links + 1
        if number <= own.used + 1:
            met = BOUNDARY if is_end or (after_stop and position == k - 1) else k
            count = _queue(events, count, position, RIGHT, number, met)
        position = NONE if is_linked else sides[position, LEFT].base
    return count


@inner
def _prepare_increments(lexicon: Lexicon, words: Records, updates: Updates) -> None:
    for position in range(len(words)):
        word = words[position]
        strong = strong_labels(lexicon, 2 * word + LEFT), strong_labels(lexicon, 2 * word + RIGHT)
        for side in range(2):
            facts, increment = lexicon.points[2 * word + side], updates.increments[position, side]
            # A side that meets mostly boundaries takes no links; one opposite such a side does.
            if facts.size > 0 and strong[side] == 0:
                increment.in_star = -1
            else:
                increment.in_star = 1 if strong[side] > 0 and strong[1 - side] == 0 else 0
            increment.outbound = mean(facts.in_star, facts.updates)
            increment.inbound = mean(facts.outbound, facts.updates)
            increment.size = _taught_labels(lexicon, word, side, updates.labels[position, side])


@inner
def _taught_labels(lexicon: Lexicon, word: int, side: int, labels: Records) -> int:
    """Write the part of a word's offer that its neighbours learn, and return its size."""
    point, itself = 2 * word + side, 2 * word
    labels[0].label, labels[0].strength = itself, 1
    size = 1
    for rank in range(lexicon.points[point].size):
        entry = lexicon.top[point, rank]
        if entry.label ^ 1 != itself:
            value = entry.strength / lexicon.points[point].updates
            place = size
            while place > 0 and labels[place - 1].strength <= value:  # later equals come first
                labels[place] = labels[place - 1]
                place -= 1
            labels[place].label, labels[place].strength = entry.label ^ 1, value
            size += 1
    size = min(size, lexicon.top.shape[1])
    if side == LEFT:
        return size

    # The right side does not teach what the left side offers too.
    show_offer(lexicon, word, LEFT)
    kept = 0
    for place in range(size):
        label = labels[place].label
        labels[kept] = labels[place]
        kept += label == itself or lexicon.offered[label] == 0
    clear_offer(lexicon, word, LEFT)
    return kept


@inner
def _apply(
    lexicon: Lexicon, table: Records, filled: Records, words: Records, updates: Updates, count: int
) -> None:
    for index in range(count):
        event = updates.events[index]
        point = 2 * words[event.position] + event.side
        # Only the last step can make a point: those before it were used, so they have labels.
        for _ in range(event.number - 1):
            if lexicon.points[point].further == EMPTY:
                lexicon.points[point].further = filled[0].points
                filled[0].points += 1
            point = lexicon.points[point].further
        facts = lexicon.points[point]
        facts.updates += 1
        if event.met == BOUNDARY:
            facts.stops += 1
            continue
        facing = 1 - event.side
        increment = updates.increments[event.met, facing]
        taught = updates.labels[event.met, facing, : increment.size]
        filled[0].slots += strengthen(lexicon, table, point, taught, updates.totals)
        if event.number == 1:
            facts.in_star += increment.in_star
            facts.outbound += increment.outbound
            facts.inbound += increment.inbound
