"""`treebench tables`: a folder of runs as tables."""

import argparse
import logging
from pathlib import Path

from treebench.eval.results.systems import RunsFolder, read_runs
from treebench.eval.scores import LENGTHS
from treebench.eval.tables.by_dataset import benchmarks, by_dataset
from treebench.eval.tables.by_setting import by_setting
from treebench.eval.tables.choice import Choice, keep_rows, name_row
from treebench.eval.tables.latex import latex
from treebench.eval.tables.layout import Table, lay_out
from treebench.eval.tables.markdown import markdown
from treebench.eval.tables.tsv import benchmark_records, table_records, tsv
from treebench.support.errors import TreebenchError

log = logging.getLogger(__name__)

FORMATS = ("markdown", "latex", "tsv")


def main(arguments: list[str]) -> int:
    given = _options().parse_args(arguments)
    if given.paper and given.by_dataset:
        raise TreebenchError("--by-dataset has no published figures; leave --paper out")
    found = read_runs(given.runs)
    tables = chosen_tables(found, given)
    if tables:
        print(printable(_text(tables, found, given)).rstrip("\n"))
        if given.paper and not any(table.in_paper for table in tables):
            log.warning("there are no published figures for these test sets and protocols")
    account_for(found, is_empty=not tables)
    return 0


def _options() -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(
        "treebench tables",
        description="Print a table for each dataset and protocol in a folder of runs.",
        epilog="example: treebench tables runs --format latex > tables.tex",
    )
    add = options.add_argument
    add("runs", type=Path, metavar="RUNS_DIR", help="searched at any depth")
    add("--format", choices=FORMATS, default="markdown", type=str.lower)
    add("--paper", action="store_true", help="add the published figures, where comparable")
    add("--by-dataset", action="store_true", help="a column for each dataset, and their mean")
    add_row_options(options)
    add(
        "--metrics",
        type=_listed,
        default=[],
        metavar="METRIC,…",
        help="the columns, such as micro, kim2019_max, self_f1, perplexity, recall or recall_NP",
    )
    add("--length", choices=LENGTHS, help="only the scores for sentences of this length")
    return options


def add_row_options(options: argparse.ArgumentParser) -> None:
    """Those that `chosen_tables` needs."""
    add = options.add_argument
    add(
        "--rows",
        type=_listed,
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


def _listed(text: str) -> list[str]:
    return list(dict.fromkeys(part.strip() for part in text.split(",") if part.strip()))


def _text(tables: list[Table], found: RunsFolder, given: argparse.Namespace) -> str:
    choice = Choice(given.metrics, [given.length] if given.length else [], given.paper)
    across = benchmarks(tables, keeps_order=bool(given.rows))
    if given.format == "tsv":
        if given.by_dataset:
            return tsv((r for each in across for r in benchmark_records(each, choice)), paper=False)
        return tsv((r for table in tables for r in table_records(table, choice)), given.paper)
    if given.by_dataset:
        sheets = [by_dataset(each, choice, found) for each in across]
    else:
        sheets = [by_setting(table, choice, found) for table in tables]
    return "\n".join((latex if given.format == "latex" else markdown)(sheets, found.notes))


def printable(text: str) -> str:
    """A folder's name need not be UTF-8."""
    return text.encode(errors="replace").decode()


def account_for(found: RunsFolder, is_empty: bool) -> None:
    """Say what was left out, and fail if anything was damaged or nothing was there."""
    for note in found.left_out:
        log.warning("%s", note)
    for damage in found.damaged[:-1]:
        log.warning("left out %s", damage)
    if found.damaged:
        raise TreebenchError(f"in {found.root}, left out {found.damaged[-1]}")
    if is_empty:
        raise TreebenchError(f"{found.root} holds no run that can go in a table")
