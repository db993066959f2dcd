"""Keep finished runs' records under `results/`, and make the tables there from them.

A page holds a command between two marks, and the command's output is put after it:

    <!-- output of: treebench tables results/records/table2 --paper -->
    <!-- end of output -->

With `table 2 of:` in place of `output of:`, only that table of the output is put there.
"""

import argparse
import io
import re
import shlex
import sys
from contextlib import chdir, redirect_stdout
from pathlib import Path

from treebench import cli
from treebench.eval.results.systems import read_trials
from treebench.store.config_file import without_paths
from treebench.store.formats import read_yaml, write_sweep_records, write_yaml
from treebench.store.record import FORMAT, read_record
from treebench.store.run_folder import BEST_FILE, CONFIG_FILE, JOURNAL_FILE, METRICS_FILE
from treebench.support.errors import TreebenchError
from treebench.support.files import read_json, write_json

ROOT = Path(__file__).resolve().parent.parent
RECORDS = ROOT / "results" / "records"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("results/*.md"))]

_MARKED = re.compile(
    r"(?P<start><!-- (output|table (?P<table>\d+)) of: treebench (?P<command>.*?) -->\n)"
    r".*?(?P<end><!-- end of output -->)",
    re.DOTALL,
)


def keep(run: Path, destination: Path) -> None:
    """Copy what a table needs. Trees and vocabularies hold treebank text, and so stay behind."""
    read_record(run)
    folder = destination / run.parent.name / run.name
    write_json(folder / METRICS_FILE, without_paths(read_json(run / METRICS_FILE, FORMAT)))
    write_yaml(folder / CONFIG_FILE, without_paths(read_yaml(run / CONFIG_FILE)))


def keep_search(search: Path, destination: Path) -> None:
    """Copy a search's trials and its result, by which a table tells tuned options from others."""
    folder = destination / "tuning" / search.parent.name / search.name
    # A trial's job names a host and a folder.
    trials = (trial | {"job": None} for trial in read_trials(search))
    write_sweep_records(folder / JOURNAL_FILE, trials)
    write_yaml(folder / BEST_FILE, without_paths(read_yaml(search / BEST_FILE)))


def regenerated(page: Path) -> str:
    """The page, with every marked command run again."""
    return _MARKED.sub(_filled, page.read_text("utf-8"))


def _filled(marked: re.Match[str]) -> str:
    text = _output(marked["command"])
    if marked["table"]:
        tables = [part for part in text.split("\n\n") if part.startswith("|")]
        text = tables[int(marked["table"]) - 1]
    return f"{marked['start']}\n{text}\n\n{marked['end']}"


def _output(command: str) -> str:
    with chdir(ROOT), redirect_stdout(io.StringIO()) as output:
        if cli.main(shlex.split(command)) != 0:
            raise TreebenchError(f"treebench {command} failed")
    return output.getvalue().strip()


def main() -> None:
    options = argparse.ArgumentParser(description="Regenerate the tables of results/.")
    options.add_argument(
        "--add",
        nargs=2,
        action="append",
        default=[],
        metavar=("PAGE", "RUNS_DIR"),
        help="first copy the records of this folder's runs and searches to results/records/PAGE",
    )
    for page, runs in options.parse_args().add:
        found = sorted(Path(runs).resolve().rglob(METRICS_FILE))
        if not found:
            raise TreebenchError(f"{runs} holds no finished run")
        for path in found:
            keep(path.parent, RECORDS / page)
        for path in Path(runs).resolve().rglob(BEST_FILE):
            keep_search(path.parent, RECORDS / page)
    for page in PAGES:
        page.write_text(regenerated(page), "utf-8")


if __name__ == "__main__":
    try:
        main()
    except TreebenchError as error:
        sys.exit(str(error))
