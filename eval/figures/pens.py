"""The colours and lines of trees and plots, the same in the report and in files."""

from typing import NamedTuple

INK = "#1d2430"
SOFT = "#5b6472"
FAINT = "#aab1bb"
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", INK)
"""The colours of a plot's lines: Okabe and Ito's, which colour-blind readers can tell apart."""


class Pen(NamedTuple):
    colour: str
    width: float
    """The line's width in points."""
    dashes: tuple[float, ...] = ()
    """The lengths of a dash and of a gap, in points."""
    meaning: str = ""


PLAIN = Pen(INK, 0.6)
LEG = Pen(FAINT, 0.6)

MARKS = {
    "matched": Pen("#12805c", 2, (), "in both"),
    "missed": Pen("#0b62a4", 2, (4, 2), "missed"),
    "crossing": Pen("#c9252d", 2, (4, 2), "wrong, crosses gold"),
    "extra": Pen("#b97100", 2, (1.5, 1.5), "wrong, crosses nothing"),
    "trivial": Pen(SOFT, 0.6, (), "one word, or the whole sentence"),
}
"""The pens that say how a bracket compares with the other tree. The dashes serve print in grey."""

CONFIDENCE = {
    "sure": Pen("#12805c", 2, (), "80 or more"),
    "likely": Pen("#0b62a4", 2, (4, 2), "50 to 79"),
    "doubtful": Pen("#b97100", 2, (1.5, 1.5), "under 50"),
}
"""The pens that say how probable the parser finds a bracket, where there is no gold tree."""
LEAST_CONFIDENCE = {"sure": 80, "likely": 50, "doubtful": 0}
