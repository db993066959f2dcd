"""`treebench tables`: a folder of runs as tables."""

import argparse
from pathlib import Path

from treebench.commands.shared.showing import (
    FORMATS,
    add_row_options,
    chosen_tables,
    comma_separated,
    show_tables,
)
from treebench.eval.results.systems import read_runs
from treebench.eval.scores import LENGTHS
from treebench.eval.tables.choice import Choice
from treebench.support.errors import TreebenchError


def main(arguments: list[str]) -> int:
    given = _options().parse_args(arguments)
    if given.paper and given.by_dataset:
        raise TreebenchError("--by-dataset has no published figures; leave --paper out")
    found = read_runs(given.runs)
    choice = Choice(given.metrics, [given.length] if given.length else [], given.paper)
    show_tables(
        found,
        chosen_tables(found, given),
        choice,
        given.format,
        is_by_dataset=given.by_dataset,
        keeps_order=bool(given.rows),
    )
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
        type=comma_separated,
        default=[],
        metavar="METRIC,…",
        help="the columns, such as micro, kim2019_max, self_f1, perplexity, recall or recall_NP",
    )
    add("--length", choices=LENGTHS, help="only the scores for sentences of this length")
    return options
