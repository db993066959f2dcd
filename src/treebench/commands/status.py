"""`treebench status`: what is finished, running, waiting or failed, and why."""

import argparse
from collections import Counter
from pathlib import Path
from typing import get_args

from treebench.jobs.status import RunState, statuses
from treebench.support.errors import TreebenchError
from treebench.support.files import shown

STATES = get_args(RunState)


def main(arguments: list[str]) -> int:
    options = argparse.ArgumentParser(
        "treebench status",
        description="Show the state of each run and tuning trial in a folder.",
        epilog="example: treebench status runs",
    )
    options.add_argument("folder", type=Path, metavar="DIR", help="of runs, a sweep or one run")
    root = options.parse_args(arguments).folder
    if not root.is_dir():
        raise TreebenchError(f"{root}: there is no such folder")
    found, notes = statuses(root.resolve())
    if not found:
        raise TreebenchError(f"{root} holds no run, sweep or tuning run")
    for state, why, folder in sorted(found, key=lambda row: (STATES.index(row.state), row.folder)):
        print(f"{state:9}{shown(folder)}{f': {why}' if why else ''}")
    counts = Counter(status.state for status in found)
    print(*notes, ", ".join(f"{counts[s]} {s}" for s in STATES if counts[s]), sep="\n")
    return 0
