"""What CCL knows about each word: its adjacency points and their strongest labels.

Point i on a side of a word describes the i-th thing that the word attaches to there. A label is
a word with a type: 2w says "w occurs here" (neighbour), 2w + 1 "the owner is like w" (class).

Every sum and quotient is a 32-bit float, as in the original. Comparisons are exact and CCL learns
from treebench.parsers.shared.numbering import UNSEEN
from its own parses, so any other rounding changes trees.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treebench.parsers.shared.compiled import inner
from treebench.parsers.shared.storage import Arrays

Records = NDArray[Any]

LEFT, RIGHT = 0, 1
EMPTY = 0
"""A point of the unseen word. It is never updated, and so stands for any point not yet made."""

POINT = np.dtype(
    [
        ("updates", np.float32),
        ("stops", np.float32),  # updates that met a boundary
        # The paper's In*, Out and In: the evidence for links into and out of the word.
        ("in_star", np.float32),
        ("outbound", np.float32),
        ("inbound", np.float32),
        ("size", np.int32),  # of its top list
        ("further", np.int32),  # the next point on this side of this word
    ],
    align=True,
)
ENTRY = np.dtype([("label", np.int32), ("strength", np.float32)], align=True)


class Lexicon(NamedTuple):
    points: Records
    """[point] The first point on a side of a word is at `2 * word + side`."""
    top: Records
    """[point, rank] Strongest first, and among equals the one last added to."""
    offered: NDArray[np.float32]
    """[label] Room to look up one word's offer. All zero between uses."""


def empty_lexicon(words: int, top_labels: int, points: int = 0) -> Lexicon:
    points = max(points, 2 * words)
    return Lexicon(
        np.zeros(points, POINT),
        np.zeros((points, top_labels), ENTRY),
        np.zeros(2 * words, np.float32),
    )


def resized(lexicon: Lexicon, points: int) -> Lexicon:
    """A copy with room for exactly so many points."""
    copy = empty_lexicon(len(lexicon.offered) // 2, lexicon.top.shape[1], points)
    kept = min(points, len(lexicon.points))
    copy.points[:kept], copy.top[:kept] = lexicon.points[:kept], lexicon.top[:kept]
    return copy


def to_arrays(lexicon: Lexicon) -> Arrays:
    """Each field as a plain array, which is also a view into the lexicon."""
    return {
        name: records[name]
        for records in (lexicon.points, lexicon.top)
        for name in records.dtype.names or ()
    }


def from_arrays(arrays: Arrays, words: int, top_labels: int) -> Lexicon:
    """The inverse of `to_arrays`. It checks every index, since compiled code checks none."""
    lexicon = empty_lexicon(words, top_labels, len(arrays["updates"]))
    limits = {"size": top_labels + 1, "further": len(lexicon.points), "label": 2 * words}
    for name, field in to_arrays(lexicon).items():
        saved = arrays[name]
        if saved.shape != field.shape or saved.dtype != field.dtype:
            raise ValueError(
                f"{name} is {saved.dtype} {saved.shape}, not {field.dtype} {field.shape}"
            )
        is_valid = (saved >= 0) & (saved < limits[name]) if name in limits else np.isfinite(saved)
        if not is_valid.all():
            raise ValueError(f"{name} has a value out of range")
        field[...] = saved
    return lexicon


@inner
def mean(total: np.float32, updates: np.float32) -> np.float32:
    return total / updates if updates else np.float32(0)


@inner
def strong_labels(lexicon: Lexicon, point: int) -> int:
    """How many labels of the top list outweigh the boundaries."""
    count = 0
    for rank in range(lexicon.points[point].size):
        count += lexicon.top[point, rank].strength > lexicon.points[point].stops
    return count


@inner
def show_offer(lexicon: Lexicon, word: int, side: int) -> None:
    """Fill `offered` with what a word shows to that side: itself, and its top list flipped."""
    point = 2 * word + side
    updates = lexicon.points[point].updates
    for rank in range(lexicon.points[point].size):
        entry = lexicon.top[point, rank]
        lexicon.offered[entry.label ^ 1] = entry.strength / updates
    lexicon.offered[2 * word] = 1


@inner
def clear_offer(lexicon: Lexicon, word: int, side: int) -> None:
    point = 2 * word + side
    for rank in range(lexicon.points[point].size):
        lexicon.offered[lexicon.top[point, rank].label ^ 1] = 0
    lexicon.offered[2 * word] = 0
