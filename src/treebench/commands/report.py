"""`treebench report`: a folder of runs as one HTML page, and its plots as files."""

import argparse
from pathlib import Path

from treebench.commands.draw import need_matplotlib
from treebench.commands.shared.showing import (
    add_row_options,
    chosen_tables,
    printable,
    report_left_out,
)
from treebench.eval.figures.stamp import check_replaceable, write_stamped
from treebench.eval.metrics import METRICS
from treebench.eval.results.systems import read_runs
from treebench.store.run_folder import TEXT_PAGE_FILE
from treebench.support.console import track
from treebench.support.errors import TreebenchError


def main(arguments: list[str]) -> int:
    given = _options().parse_args(arguments)
    need_matplotlib()
    from treebench.eval.report.contents import gather
    from treebench.eval.report.figures import write_figures
    from treebench.eval.report.page import render

    found = read_runs(given.runs)
    tables = chosen_tables(found, given)
    if not (tables or found.tunings):
        # A run on text has no scores to report, and has written a page of its own.
        if pages := sorted(given.runs.rglob(TEXT_PAGE_FILE)):
            print("A run on text has no scores. Its trees are on its own page:", *pages, sep="\n")
            found.left_out.clear()
            report_left_out(found, is_empty=False)
            return 0
        report_left_out(found, is_empty=True)
    page = given.runs / "report.html"
    check_replaceable(page)
    if given.figures and given.figures.exists() and not given.figures.is_dir():
        raise TreebenchError(f"--figures needs a folder, and {given.figures} is a file")

    contents = gather(tables, found, track, all_rows=bool(given.rows))
    write_stamped(page, printable(render(contents, given.metric)).encode())
    print(f"wrote {page}")
    if given.figures:
        number = write_figures(contents, given.figures, given.metric, track)
        print(f"wrote {number} figures to {given.figures}, each as PDF and SVG")
    found.damaged += contents.unread
    report_left_out(found, is_empty=False)
    return 0


def _options() -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(
        "treebench report",
        description="Write RUNS_DIR/report.html: tables, plots and trees in one offline page. "
        "It contains the test sentences, so the treebank's licence applies to it.",
        epilog="example: treebench report runs --rows ccm,prpn,rbranch --figures paper/figures",
    )
    add = options.add_argument
    add("runs", type=Path, metavar="RUNS_DIR", help="searched at any depth")
    add("--figures", type=Path, metavar="DIR", help="also write each plot there, as PDF and SVG")
    add("--metric", choices=METRICS, help="for the plots (default: the first of each protocol)")
    add_row_options(options)
    return options
