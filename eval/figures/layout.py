"""Where the lines and words of a tree go. The report's `drawing.js` draws in the same way.

Lengths are in points, and y grows upwards.
"""

import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, groupby
from typing import NamedTuple

from treebench.data.trees.tree import NO_LABEL, Span, Tree
from treebench.eval.figures.pens import INK, LEG, MARKS, PLAIN, SOFT, Pen

Measure = Callable[[str, float], float]
"""A function that gives the width of a text at a size."""

_WORD_SIZE, _LABEL_SIZE, _TAG_SIZE = 10, 8, 7
_GAP = 8
"""The space between words."""
_STEP = 8
"""The distance from a bracket's highest child to its bar."""
_LABEL_HEIGHT = 11
_SHORTEST_BAR = 6
_SWATCH = 16
_NARROWEST_KEY = 220
_MARGIN = 4
_COPIES = "×"


class Rule(NamedTuple):
    """A level or upright line, from its lower left end."""

    x: float
    y: float
    right: float
    up: float
    pen: Pen


class Lettering(NamedTuple):
    """A piece of text, centred on `x`, with its baseline at `y`."""

    x: float
    y: float
    text: str
    size: float
    colour: str
    width: float


@dataclass
class Drawing:
    measure: Measure
    rules: list[Rule] = field(default_factory=list)
    texts: list[Lettering] = field(default_factory=list)

    def write(self, x: float, y: float, text: str, size: float, colour: str) -> None:
        if text:
            self.texts.append(Lettering(x, y, text, size, colour, self.measure(text, size)))

    def bounds(self) -> tuple[float, float, float, float]:
        """The drawing's left, bottom, width and height, with a margin."""
        xs = [each.x + side * each.width / 2 for each in self.texts for side in (-1, 1)]
        xs += [x for each in self.rules for x in (each.x, each.x + each.right)]
        ys = [y for each in self.texts for y in (each.y - each.size / 4, each.y + each.size)]
        ys += [y for each in self.rules for y in (each.y, each.y + each.up)]
        left, bottom = min(xs) - _MARGIN, min(ys) - _MARGIN
        return left, bottom, max(xs) + _MARGIN - left, max(ys) + _MARGIN - bottom


class Node(NamedTuple):
    start: int
    end: int
    label: str
    mark: str | None
    """A key of `MARKS`, if there is a tree to compare with."""


def lay_out(tree: Tree, gold: Tree | None, measure: Measure) -> Drawing:
    """Draw the tree above its words; or the gold tree above them, and the tree hanging below."""
    upper = nodes(gold, tree, is_gold=True) if gold else nodes(tree)
    lower = nodes(tree, gold) if gold else []
    words, tags = (gold or tree).words, _unless_blank((gold or tree).tags)
    widths = [
        max(measure(word, _WORD_SIZE), measure(tag, _TAG_SIZE))
        for word, tag in zip(words, tags, strict=True)
    ]
    for start, end, label, _ in upper + lower:
        share = measure(label, _LABEL_SIZE) / (end - start)
        widths[start:end] = [max(width, share) for width in widths[start:end]]
    rights = accumulate(width + _GAP for width in widths)
    centres = [right - _GAP - width / 2 for right, width in zip(rights, widths, strict=True)]
    if is_right_to_left(words):
        centres = [-x for x in centres]

    drawing = Drawing(measure)
    for x, word, tag in zip(centres, words, tags, strict=True):
        drawing.write(x, 0, word, _WORD_SIZE, INK)
        drawing.write(x, 12, tag, _TAG_SIZE, SOFT)
    _draw(drawing, upper, centres, base=20 if any(tags) else 11, direction=1)
    _draw(drawing, lower, centres, base=-5, direction=-1)
    _draw_key(drawing, upper + lower)
    return drawing


def stacked(drawings: Sequence[Drawing]) -> Drawing:
    """The drawings as one, each below the last, with their left edges in line."""
    whole = Drawing(drawings[0].measure)
    top = 0.0
    for drawing in drawings:
        left, bottom, _, height = drawing.bounds()
        rise = top - height - bottom
        whole.rules += [each._replace(x=each.x - left, y=each.y + rise) for each in drawing.rules]
        whole.texts += [each._replace(x=each.x - left, y=each.y + rise) for each in drawing.texts]
        top -= height + _STEP
    return whole


def is_right_to_left(words: Sequence[str]) -> bool:
    """Whether most of the letters are of a script that is written from the right, like Arabic."""
    text = "".join(words)
    classes = Counter(() if text.isascii() else map(unicodedata.bidirectional, text))
    return classes["R"] + classes["AL"] > classes["L"]


def nodes(tree: Tree, other: Tree | None = None, *, is_gold: bool = False) -> list[Node]:
    """The brackets to draw. Copies of one become a single node, whose label counts them."""
    theirs = set(other.spans()) if other else set()
    labels = _unless_blank([label for _, _, label in tree.brackets])
    found = []
    for (span, label), copies in groupby(zip(tree.spans(), labels, strict=True)):
        number = len(list(copies))
        mark = _mark(span, theirs, len(tree), is_gold) if other else None
        counted = f"{label} {_COPIES}{number}".strip() if number > 1 else label
        found.append(Node(*span, counted, mark))
    return found


def _mark(span: Span, theirs: Collection[Span], length: int, is_gold: bool) -> str:
    start, end = span
    if not 1 < end - start < length:
        return "trivial"
    if span in theirs:
        return "matched"
    if is_gold:
        return "missed"
    crosses = any(start < i < end < j or i < start < j < end for i, j in theirs)
    return "crossing" if crosses else "extra"


def _unless_blank(labels: Sequence[str]) -> Sequence[str]:
    return [""] * len(labels) if set(labels) <= {NO_LABEL, ""} else labels


def _draw(
    drawing: Drawing, tree: Sequence[Node], centres: Sequence[float], base: float, direction: int
) -> None:
    # Each subtree drawn so far is kept under its first word, with its end, its x and its height.
    tops = {start: (start + 1, x, 0.0) for start, x in enumerate(centres)}
    for start, end, label, mark in reversed(tree):
        children = [tops.pop(start)]
        while children[-1][0] < end:
            children.append(tops.pop(children[-1][0]))
        first, last = children[0][1], children[-1][1]
        middle = (first + last) / 2
        height = max(top for _, _, top in children) + _STEP
        y = base + direction * height
        for _, x, top in children:
            low = min(y, base + direction * top)
            drawing.rules.append(Rule(x, low, 0, height - top, LEG if mark else PLAIN))
        pen = MARKS[mark] if mark else PLAIN
        if length := max(abs(last - first), _SHORTEST_BAR if mark else 0):
            drawing.rules.append(Rule(middle - length / 2, y, length, 0, pen))
        drawing.write(middle, y + (3 if direction > 0 else -9), label, _LABEL_SIZE, pen.colour)
        tops[start] = (end, middle, height + (_LABEL_HEIGHT if label else 0))


def _draw_key(drawing: Drawing, drawn: Sequence[Node]) -> None:
    """Add a key to the marks that occur in this drawing."""
    entries: list[tuple[Pen | None, str]] = [
        (pen, pen.meaning) for mark, pen in MARKS.items() if any(n.mark == mark for n in drawn)
    ]
    if entries:
        entries.insert(0, (None, "Gold above, prediction below:"))
    if any(_COPIES in node.label for node in drawn):
        entries.append((None, f"{_COPIES}2: the tree has this bracket twice"))
    left, bottom, width, _ = drawing.bounds()
    x, y = left + _MARGIN, bottom - 12
    for pen, text in entries:
        indent = _SWATCH + 4 if pen else 0
        length = drawing.measure(text, _TAG_SIZE)
        if x + indent + length > left + max(width, _NARROWEST_KEY):
            x, y = left + _MARGIN, y - 11
        if pen:
            drawing.rules.append(Rule(x, y + 2.3, _SWATCH, 0, pen))
        drawing.write(x + indent + length / 2, y, text, _TAG_SIZE, INK)
        x += indent + length + 10
