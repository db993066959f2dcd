"""The two tables of `treebench worth`: learning curves, and what each parser is worth."""

from collections.abc import Iterator, Sequence
from statistics import fmean, stdev

from treebench.eval.scores import LENGTHS
from treebench.eval.tables.measures import Cell, Figure
from treebench.eval.tables.sheet import Group, Line, Section, Sheet, extent
from treebench.eval.tables.worth import Comparison

_CURVES = (
    "Each column is a number of training trees. A score is the mean ± standard deviation over the "
    "draws of those trees."
)
_WORTH = (
    "A parser is worth the fewest trees with which a supervised parser's mean reaches its own, "
    "interpolated in the logarithm of the trees and never extrapolated. The range reaches from "
    "the best draws against its worst seed to the worst draws against its best seed."
)


def worth_sheets(compared: Comparison, length: str) -> Iterator[Sheet]:
    measure = f"{compared.measure} F1, {LENGTHS[length]}"
    notes = []
    if not compared.column.setting.endswith("_nopunct"):
        notes.append("Each score is the better of those with and without post-processing.")
    sizes = sorted({size for curve in compared.curves.values() for size in curve})
    lines = [
        Line(
            "runs", label, [extent(map(len, curve.values())), *(_cell(curve.get(n)) for n in sizes)]
        )
        for label, curve in compared.curves.items()
    ]
    columns = Group("", ["draws", *(f"{size:,}" for size in sizes)])
    title = f"Supervised parsers on {compared.title}"
    yield Sheet(title, [columns], [Section(measure, lines)], _CURVES, notes)

    lines = []
    for label, seeds in compared.levels.items():
        worth = compared.worth(label)
        lines.append(Line("runs", label, [str(len(seeds)), _cell(seeds), str(worth), worth.range]))
    if lines:
        columns = Group("", ["seeds", "F1", "worth", "range"])
        title = f"Worth in trees on {compared.title}"
        yield Sheet(title, [columns], [Section(measure, lines)], _WORTH, notes)


def _cell(scores: Sequence[float] | None) -> Cell:
    return Cell(Figure(fmean(scores), stdev(scores) if scores[1:] else None) if scores else None)
