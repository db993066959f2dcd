"""`treebench tables`: a folder of runs as the paper's tables."""

import argparse
import logging
from pathlib import Path

from treebench.data.errors import TreebenchError
from treebench.eval.runs import RunsFolder, read_runs
from treebench.eval.tables.latex import latex
from treebench.eval.tables.layout import lay_out
from treebench.eval.tables.markdown import markdown
from treebench.eval.tables.tsv import tsv

log = logging.getLogger(__name__)

FORMATS = {"markdown": markdown, "latex": latex, "tsv": tsv}


def main(arguments: list[str]) -> int:
    options = argparse.ArgumentParser(
        "treebench tables",
        description="Print a table for each dataset and protocol in a folder of runs.",
        epilog="example: treebench tables runs --format latex > tables.tex",
    )
    options.add_argument("runs", type=Path, metavar="RUNS_DIR", help="searched at any depth")
    options.add_argument("--format", choices=FORMATS, default="markdown", type=str.lower)
    options.add_argument(
        "--paper", action="store_true", help="add the figures of Li et al. (2020), where comparable"
    )
    given = options.parse_args(arguments)
    found = read_runs(given.runs)
    tables = lay_out(found)
    if tables:
        print("\n".join(FORMATS[given.format](tables, found, given.paper)).rstrip("\n"))
        if given.paper and not any(table.in_paper for table in tables):
            log.warning("the paper has figures only for ptb and ktb under protocol=acl2020")
    account_for(found, is_empty=not tables)
    return 0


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
