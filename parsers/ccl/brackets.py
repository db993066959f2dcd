"""Parsing with a fixed lexicon: links, and the brackets that they stand for."""

import numpy as np
from numpy.typing import NDArray

from treebench.parsers.ccl.compiled import inner, kernel
from treebench.parsers.ccl.lexicon import LEFT, Lexicon, Records
from treebench.parsers.ccl.links import NONE, reach, reach0
from treebench.parsers.ccl.search import Chart, empty_chart, link_word
from treebench.parsers.ccl.text import Text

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


def find_brackets(lexicon: Lexicon, text: Text) -> tuple[Records, NDArray[np.int64]]:
    """All brackets in the order in which they open, and the bounds of each sentence's share."""
    length = text.longest()
    brackets = np.empty(3 * len(text.words) + len(text.bounds), BRACKET)
    bounds = np.zeros_like(text.bounds)
    _parse(lexicon, empty_chart(length), text, np.zeros(length, np.int64), brackets, bounds)
    brackets = brackets[: bounds[-1]]
    offsets = np.repeat(text.bounds[:-1], np.diff(bounds))
    order = np.argsort((offsets + brackets["start"]) * (length + 1) - brackets["end"])
    return brackets[order], bounds


@kernel
def _parse(
    lexicon: Lexicon, chart: Chart, text: Text, own: Records, brackets: Records, bounds: Records
) -> None:
    for sentence in range(len(text.bounds) - 1):
        begin, end = text.bounds[sentence], text.bounds[sentence + 1]
        words = text.words[begin:end]
        for k in range(len(words)):
            link_word(lexicon, chart, words, k, text.after_stop[begin + k])
        made = _bracket(chart.sides, len(words), own, brackets[bounds[sentence] :])
        bounds[sentence + 1] = bounds[sentence] + made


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
    count, top = np.int64(0), np.int64(NONE)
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
