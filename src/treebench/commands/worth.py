"""`treebench worth`: how many labelled trees each unsupervised parser is worth."""

import argparse
import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean, stdev

from treebench.commands.tables import account_for, add_row_options, chosen_tables, printable
from treebench.eval.figures.stamp import check_replaceable, write_stamped
from treebench.eval.metrics import METRICS, MICRO
from treebench.eval.results.systems import read_runs
from treebench.eval.scores import LENGTHS
from treebench.eval.tables.latex import latex
from treebench.eval.tables.markdown import markdown
from treebench.eval.tables.measures import Cell, Figure
from treebench.eval.tables.sheet import Group, Line, Section, Sheet, extent
from treebench.eval.tables.worth import Comparison, comparisons
from treebench.support.errors import TreebenchError

log = logging.getLogger(__name__)

_FORMATS = {"markdown": markdown, "latex": latex}
_CURVES = (
    "Each column is a number of training trees. A score is the mean ± standard deviation over the "
    "draws of those trees."
)
_WORTH = (
    "A parser is worth the fewest trees with which a supervised parser's mean reaches its own, "
    "interpolated in the logarithm of the trees and never extrapolated. The range reaches from "
    "the best draws against its worst seed to the worst draws against its best seed."
)


def main(arguments: list[str]) -> int:
    given = _options().parse_args(arguments)
    found = read_runs(given.runs)
    compared = list(comparisons(chosen_tables(found, given), given.metric, given.length))
    if compared:
        sheets = [sheet for each in compared for sheet in _sheets(each, given.length)]
        print(printable("\n".join(_FORMATS[given.format](sheets, []))).rstrip("\n"))
    if given.figures:
        _write_figures(compared, given.figures)
    account_for(found, is_empty=False)
    if not compared:
        raise TreebenchError(
            f"{given.runs} holds no supervised run with this score; "
            "treebench reproduce ceilings makes such runs"
        )
    return 0


def _options() -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(
        "treebench worth",
        description="Print the supervised parsers' learning curves, and how many labelled trees "
        "each unsupervised parser on the same test set is worth.",
        epilog="example: treebench worth runs --figures figures",
    )
    add = options.add_argument
    add("runs", type=Path, metavar="RUNS_DIR", help="searched at any depth")
    add("--figures", type=Path, metavar="DIR", help="also plot each test set, as SVG and PDF")
    add("--metric", choices=METRICS, default=MICRO.name, type=str.lower, help="default: micro")
    add("--length", choices=LENGTHS, default="all", help="of the test sentences; default: all")
    add("--format", choices=_FORMATS, default="markdown", type=str.lower)
    add_row_options(options)
    return options


def _sheets(compared: Comparison, length: str) -> Iterator[Sheet]:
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


def _write_figures(compared: Sequence[Comparison], folder: Path) -> None:
    """No file is written unless all of them may be."""
    from treebench.eval.figures.worth_plot import (
        plot,  # The tables alone are spared matplotlib's import.
    )

    files: dict[Path, Comparison] = {}
    for each in compared:
        table = each.table
        parts = (
            "worth",
            table.data,
            "dev" * (table.split == "dev"),
            each.column.heading,
            table.protocol,
        )
        name = "_".join(re.findall(r"\w+", " ".join(parts)))
        files |= {folder / f"{name}.{kind}": each for kind in ("svg", "pdf")}
    for path in files:
        check_replaceable(path)
    for path in sorted(files, key=lambda path: path.suffix != ".svg"):
        write_stamped(path, plot(files[path], path.suffix[1:]))
        log.info("wrote %s", path)
