"""All that the page and the figures show of a folder of runs."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from treebench.eval.report.looks import Look, assign_looks, usual_rows
from treebench.eval.report.training import Tuning, read_tunings
from treebench.eval.report.views import Findings, View, read_views
from treebench.eval.results.systems import RunsFolder
from treebench.eval.tables.layout import Table

Track = Callable[[Sequence[Any], str], Iterable[Any]]

_LONGEST_NAME = 80
"""The limit in bytes. A figure's file name joins two names, and file systems allow it 255."""


@dataclass(frozen=True)
class Contents:
    found: RunsFolder
    tables: list[Table]
    shown: dict[View, list[Findings]]
    """The rows that each view shows until the reader chooses others."""
    looks: dict[str, Look]
    tunings: list[Tuning]
    unread: list[str]
    """The damaged files whose runs still count without them."""

    @property
    def names(self) -> dict[View, str]:
        return dict(zip(self.shown, file_names(view.title for view in self.shown), strict=True))


def gather(tables: list[Table], found: RunsFolder, track: Track, *, all_rows: bool) -> Contents:
    """Read every run's trees. A damaged run moves from `tables` to `found.damaged`."""
    extras = RunsFolder(found.root)
    columns = [(table, column) for table in tables for column in table.columns]
    shown = {
        view: view.findings if all_rows else usual_rows(view)
        for table, column in track(columns, "reading trees")
        for view in read_views(table, column, found, extras)
    }
    tunings = read_tunings(found)
    return Contents(found, tables, shown, assign_looks(shown), tunings, extras.damaged)


def file_names(texts: Iterable[str]) -> list[str]:
    """A distinct name for each text, which any file system, shell and LaTeX will take."""
    names: dict[str, str] = {}
    for text in texts:
        plain = re.sub(r"[^\w-]+", "_", text).strip("_-")
        name = stem = plain.encode()[:_LONGEST_NAME].decode(errors="ignore") or "unnamed"
        while name.casefold() in names:
            name = f"{stem}_{len(names) + 1}" if name == stem else f"{name}_"
        names[name.casefold()] = name
    return list(names.values())
