"""Parsing with a fixed lexicon: links, and the brackets that they stand for."""

import numpy as np
from numpy.typing import NDArray

from treebench.parsers.ccl.lexicon import LEFT, Lexicon, Records
from treebench.parsers.ccl.links import NONE, reach, reach0
from treebench.parsers.ccl.search import Chart, link_word
from treebench.parsers.shared.compiled import inner, kernel
from treebench.parsers.shared.marks import Text

OPEN = 0
BRACKET = np.dtype(
    [
        ("start", np.int32),
        ("end", np.int32),  # OPEN until it is closed
        ("below", np.int32),  # the next on the stack of open brackets
        ("is_wrapped", np.bool_),  # a link of depth 1 has already put another around it
    ],
    align=True,
)


def find_brackets(lexicon: Lexicon, chart: Chart, text: Text) -> tuple[Records, NDArray[np.int64]]:
    """All brackets in the order in which they open, and the bounds of each sentence's share."""
    brackets = np.empty(3 * len(text.words) + len(text.bounds), BRACKET)
    bounds = np.zeros_like(text.bounds)
    _parse(lexicon, chart, text, np.zeros(len(chart.sides), np.int64), brackets, bounds)
    return brackets[: bounds[-1]], bounds


@kernel
def _parse(
    lexicon: Lexicon, chart: Chart, text: Text, own: Records, brackets: Records, bounds: Records
) -> None:
    for sentence in range(len(text.bounds) - 1):
        begin, end = text.bounds[sentence], text.bounds[sentence + 1]
        words = text.words[begin:end]
        for k in range(len(words)):
            link_word(lexicon, chart, words, k, text.after_stop[begin + k])
        share = brackets[bounds[sentence] :]
        count = _bracket(chart.sides, len(words), own, share)
        bounds[sentence + 1] = bounds[sentence] + _nest(share, count)


@inner
def _open(brackets: Records, index: int, start: int, below: int) -> int:
    bracket = brackets[index]
    bracket.start, bracket.end, bracket.below, bracket.is_wrapped = start, OPEN, below, False
    return index


@inner
def _bracket(sides: Records, length: int, own: Records, brackets: Records) -> int:
    """Write one sentence's brackets and return their number. `own` gets each word's smallest."""
    if length == 0:
        return 0
    count, top = 0, NONE
    for k in range(length):
        left = sides[k, LEFT]
        is_deep = left.base != NONE and left.base_depth == 1
        while top != NONE and (
            brackets[top].start > left.base or (is_deep and top == own[left.base])
        ):
            brackets[top].end = k
            top = brackets[top].below
        if is_deep and not brackets[own[left.base]].is_wrapped:
            brackets[own[left.base]].is_wrapped = True
            top = _open(brackets, count, brackets[own[left.base]].start, top)
            count += 1

        if left.head0 != NONE and brackets[own[left.head0]].end == OPEN:
            own[k] = own[left.head0]
            top = brackets[own[k]].below
        else:
            own[k] = _open(brackets, count, reach0(sides, k, LEFT), top)
            count += 1
        if left.depth == 1 and (top == NONE or brackets[top].start != reach(sides, k, LEFT)):
            brackets[own[k]].is_wrapped = True
            top = _open(brackets, count, reach(sides, k, LEFT), top)
            count += 1
        brackets[own[k]].below = top
        top = own[k]

    # The root is added even where links cover the sentence. The published evalb scores count it.
    _open(brackets, count, 0, NONE)
    for index in range(count + 1):
        if brackets[index].end == OPEN:
            brackets[index].end = length
    return count + 1


@inner
def _nest(brackets: Records, count: int) -> int:
    """Put the brackets in order, drop any that crosses an earlier one, and count the rest.

    Very rarely the link rules allow a crossing. The original then prints some words twice.
    """
    for index in range(1, count):
        start, end = brackets[index].start, brackets[index].end
        place = index
        while place and (start, -end) < (brackets[place - 1].start, -brackets[place - 1].end):
            brackets[place] = brackets[place - 1]
            place -= 1
        brackets[place].start, brackets[place].end = start, end

    kept, top = min(count, 1), 0
    for index in range(1, count):
        start, end = brackets[index].start, brackets[index].end
        while brackets[top].end <= start:
            top = brackets[top].below
        if end <= brackets[top].end:
            top = _open(brackets, kept, start, top)
            brackets[top].end = end
            kept += 1
    return kept
