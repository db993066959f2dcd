"""`treebench worth`: how many labelled trees each unsupervised parser is worth."""

import argparse
from pathlib import Path

from treebench.commands.shared.showing import add_row_options, chosen_tables, show_worth
from treebench.eval.metrics import METRICS, MICRO
from treebench.eval.results.systems import read_runs
from treebench.eval.scores import LENGTHS


def main(arguments: list[str]) -> int:
    given = _options().parse_args(arguments)
    found = read_runs(given.runs)
    tables = chosen_tables(found, given)
    show_worth(found, tables, given.format, given.figures, given.metric, given.length)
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
    add("--format", choices=("markdown", "latex"), default="markdown", type=str.lower)
    add_row_options(options)
    return options
