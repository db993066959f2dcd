"""Printing a folder of runs as tables, for `tables`, `worth`, `report` and `reproduce`."""

import argparse
import logging
import re
from collections.abc import Sequence
from pathlib import Path

from treebench.eval.figures.stamp import check_replaceable, write_stamped
from treebench.eval.metrics import MICRO
from treebench.eval.results.systems import RunsFolder
from treebench.eval.tables.by_dataset import benchmarks, by_dataset
from treebench.eval.tables.by_setting import by_setting
from treebench.eval.tables.choice import Choice, keep_rows, name_row
from treebench.eval.tables.latex import latex
from treebench.eval.tables.layout import Table, lay_out
from treebench.eval.tables.markdown import markdown
from treebench.eval.tables.tsv import benchmark_records, table_records, tsv
from treebench.eval.tables.worth import Comparison, comparisons
from treebench.eval.tables.worth_sheets import worth_sheets
from treebench.support.errors import TreebenchError

log = logging.getLogger(__name__)

FORMATS = ("markdown", "latex", "tsv")
_WRITERS = {"markdown": markdown, "latex": latex}


def add_row_options(options: argparse.ArgumentParser) -> None:
    """Add the options that `chosen_tables` reads."""
    add = options.add_argument
    add(
        "--rows",
        type=comma_separated,
        metavar="ROW,…",
        help="only these, in this order; a ROW is a model and any options, as in npcfg:lr=0.01",
    )
    add(
        "--name",
        nargs=2,
        action="append",
        default=[],
        metavar=("ROW", "NAME"),
        help="print this row under this name; may be repeated",
    )


def chosen_tables(found: RunsFolder, given: argparse.Namespace) -> list[Table]:
    tables = lay_out(found)
    if given.rows:
        tables = keep_rows(tables, given.rows)
    for selector, name in given.name:
        name_row(tables, selector, name)
    return tables


def comma_separated(text: str) -> list[str]:
    return list(dict.fromkeys(part.strip() for part in text.split(",") if part.strip()))


def show_tables(
    found: RunsFolder,
    tables: list[Table],
    choice: Choice,
    form: str,
    *,
    is_by_dataset: bool,
    keeps_order: bool = False,
) -> None:
    """Print the tables in one of `FORMATS`, and then say which runs they leave out."""
    across = benchmarks(tables, keeps_order=keeps_order)
    if form == "tsv" and is_by_dataset:
        text = tsv((r for each in across for r in benchmark_records(each, choice)), paper=False)
    elif form == "tsv":
        text = tsv((r for table in tables for r in table_records(table, choice)), choice.paper)
    else:
        sheets = (
            [by_dataset(each, choice, found) for each in across]
            if is_by_dataset
            else [by_setting(table, choice, found) for table in tables]
        )
        text = "\n".join(_WRITERS[form](sheets, found.notes))
    if tables:
        print(printable(text).rstrip("\n"))
        if choice.paper and not any(table.in_paper for table in tables):
            log.warning("there are no published figures for these test sets and protocols")
    report_left_out(found, is_empty=not tables)


def show_worth(
    found: RunsFolder,
    tables: list[Table],
    form: str,
    figures: Path | None,
    metric: str = MICRO.name,
    length: str = "all",
) -> None:
    """Print each unsupervised parser's worth in trees, and plot it in the folder `figures`."""
    compared = list(comparisons(tables, metric, length))
    if compared:
        sheets = [sheet for each in compared for sheet in worth_sheets(each, length)]
        print(printable("\n".join(_WRITERS[form](sheets, []))).rstrip("\n"))
    if figures:
        _write_figures(compared, figures)
    report_left_out(found, is_empty=False)
    if not compared:
        raise TreebenchError(
            f"{found.root} holds no supervised run with this score; "
            "treebench reproduce ceilings makes such runs"
        )


def printable(text: str) -> str:
    """The text with a mark in place of any byte of a folder's name that is not UTF-8."""
    return text.encode(errors="replace").decode()


def report_left_out(found: RunsFolder, is_empty: bool) -> None:
    """Say which runs were left out, and fail if one was damaged or there were none."""
    for note in found.left_out:
        log.warning("%s", note)
    for damage in found.damaged[:-1]:
        log.warning("left out %s", damage)
    if found.damaged:
        raise TreebenchError(f"in {found.root}, left out {found.damaged[-1]}")
    if is_empty:
        raise TreebenchError(f"{found.root} holds no run that can go in a table")


def _write_figures(compared: Sequence[Comparison], folder: Path) -> None:
    """Plot each comparison as SVG and PDF. No file is written unless all of them may be."""
    from treebench.eval.figures.worth_plot import plot  # matplotlib is slow to import.

    files: dict[Path, Comparison] = {}
    for each in compared:
        table = each.table
        parts = (
            "worth",
            table.data,
            "dev" if table.split == "dev" else "",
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
