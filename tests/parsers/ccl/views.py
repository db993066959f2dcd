"""The two versions of CCL, seen in the same terms."""

import numpy as np

from tests.parsers.ccl import oracle
from treebench.parsers.ccl.brackets import find_brackets
from treebench.parsers.ccl.lexicon import EMPTY, LEFT, RIGHT
from treebench.parsers.ccl.links import NONE
from treebench.parsers.ccl.search import empty_chart
from treebench.parsers.shared.marks import Text
from treebench.parsers.shared.numbering import UNSEEN


def without_marks(tokens):
    """The words, and the positions of those after a stop. `,` is a stop and `:` is skipped."""
    words, stops = [], set()
    for token in tokens:
        if token == ",":
            stops.add(len(words))
        elif token != ":":
            words.append(token)
    return words, stops


def plain_points(lexicon):
    """By word, side and number: the five sums and the top list of each point ever updated."""
    return {
        key: (
            [float(value) for value in (point.n, point.stop, point.in_star, point.out, point.in_)],
            [(label, float(point.strengths[label])) for label in point.top],
        )
        for key, point in lexicon.points.items()
        if point.n
    }


def fast_points(parser):
    words = dict(enumerate(parser.numbers, 1))
    found = {}
    for word_number, word in words.items():
        for side, step in (LEFT, oracle.L), (RIGHT, oracle.R):
            point, number = 2 * word_number + side, 1
            while point != EMPTY:
                *sums, size, further = parser.lexicon.points[point].item()
                top = [
                    (("nc"[label % 2], words[label // 2]), strength)
                    for label, strength in parser.lexicon.top[point, :size].tolist()
                ]
                found[word, step, number] = sums, top
                point, number = further, number + 1
    return found


def fast_links(parser, tokens):
    """Read off the chart, which knows each link at its head but not the order of their making."""
    words, stops = without_marks(tokens)
    length = len(words)
    text = Text(
        np.array([parser.numbers.get(word, UNSEEN) for word in words], np.int32),
        np.array([position in stops for position in range(length)], np.bool_),
        np.array([0, length]),
    )
    chart = empty_chart(length)
    find_brackets(parser.lexicon, chart, text)
    return {
        oracle.Link(int(side["base"]), head, int(side["base_depth"]))
        for head in range(length)
        for side in chart.sides[head]
        if side["base"] != NONE
    }
