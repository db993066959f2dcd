"""Reading the trees of a folder's runs, into a view for each dataset and setting."""

import gc
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treebench.data.trees.tree import Tree
from treebench.eval.diagnostics.recall import FoundSpans, Key, Recall
from treebench.eval.metrics import METRICS
from treebench.eval.report.analysis import Band, agreement, f1_by_length, numbered_spans, sides
from treebench.eval.report.packing import pack_gold, pack_prediction
from treebench.eval.report.training import Curves, learning_curves
from treebench.eval.results.forms import read_forms
from treebench.eval.results.published import paper_of
from treebench.eval.results.stored_run import Run
from treebench.eval.results.systems import RunsFolder
from treebench.eval.scores import Tally
from treebench.eval.tables.layout import Column, Row, Table
from treebench.store.run_folder import FORMS_FILE, GOLD_FILE, PARTS

MOST_LABELS = 12
WIDEST = 8

_WHY_ABSENT = {
    "raw": "puts punctuation back by its own rule, so it has only post-processed trees",
    "postprocessed": "is made from the gold trees, so it is not post-processed",
}


class Seed(NamedTuple):
    """What the report keeps of one run's trees."""

    run: Run
    f1: dict[str, float]
    """The F1 over all lengths, by metric."""
    by_length: dict[str, dict[Band, float]]
    spans: NDArray[np.int64]
    """A number for each distinct span that counts, over all sentences."""
    packed: str


@dataclass(eq=False)
class Findings:
    """What the trees of one row of a table show."""

    row: Row
    seeds: list[Seed] = field(default_factory=list)
    curves: Curves | None = None
    sides: Counter[str] = field(default_factory=Counter)
    found_spans: FoundSpans = field(default_factory=FoundSpans)
    """The gold spans that were found. Like `sides`, it sums over the seeds."""

    @property
    def key(self) -> str:
        """The row's name in every view, and in the page's address."""
        return ":".join([self.row.model, *self.row.options])

    def mean(self, metric: str) -> float:
        return fmean(seed.f1[metric] for seed in self.seeds)

    def add(self, run: Run, gold: Sequence[Tree], trees: Sequence[Tree], counts: Tally) -> None:
        if run.protocol.collapses_predictions:
            trees = [tree.collapsed() for tree in trees]
        for wanted, tree in zip(gold, trees, strict=True):
            self.found_spans.add(wanted, tree.spans())
        self.sides += sides(trees)
        f1 = {name: counts.score(metric) or 0 for name, metric in METRICS.items()}
        packed = pack_prediction(trees, counts)
        self.seeds.append(Seed(run, f1, f1_by_length(counts), numbered_spans(trees), packed))


class Gold(NamedTuple):
    packed: str
    sides: Counter[str]
    has_forms: bool


class Recalls(NamedTuple):
    gold: dict[Any, int]
    """The number of gold constituents, by label or width."""
    percent: list[list[float]]
    """The recall by row, and then by label or width."""


@dataclass(eq=False)
class View:
    """The runs of one column of a table, with or without post-processing."""

    table: Table
    column: Column
    part: str
    gold: Gold
    findings: list[Findings]

    @property
    def title(self) -> str:
        table = self.table
        split = "dev set" if table.split == "dev" else ""
        part = "" if self.part == "raw" else "post-processed"
        parts = table.data, split, table.protocol, self.column.heading, part
        return ", ".join(filter(None, parts))

    @property
    def metric(self) -> str:
        """The metric that the protocol's paper gives first."""
        return paper_of(self.table.protocol).metrics[0]

    def absences(self) -> Iterator[str]:
        """Why some of the column's runs are not here."""
        here = {seed.run.folder for each in self.findings for seed in each.seeds}
        for row in self.table.rows:
            runs = row.systems[self.column].runs if self.column in row.systems else []
            if runs and self.part not in runs[0].scores:
                yield f"{row.label} is not in this view: it {_WHY_ABSENT[self.part]}."
            elif lost := [str(run.seed) for run in runs if run.folder not in here]:
                seeds = f", seed {', '.join(lost)}," if runs[0].record.uses_seed else ""
                yield f"{row.label}{seeds} is not in this view: its trees were not kept."

    @cached_property
    def by_label(self) -> Recalls:
        recalls = [each.found_spans.by_label() for each in self.findings]
        return self._recalls(recalls, list(recalls[0])[:MOST_LABELS])

    @cached_property
    def by_width(self) -> Recalls:
        recalls = [each.found_spans.by_width() for each in self.findings]
        return self._recalls(recalls, [width for width in recalls[0] if width <= WIDEST])

    @cached_property
    def agreement(self) -> list[list[float | None]]:
        return agreement([[seed.spans for seed in each.seeds] for each in self.findings])

    def _recalls(self, recalls: Sequence[Mapping[Key, Recall]], keys: list[Key]) -> Recalls:
        # The spans of a row are summed over its seeds.
        gold = {key: recalls[0][key].gold // len(self.findings[0].seeds) for key in keys}
        return Recalls(gold, [[of[key].percent for key in keys] for of in recalls])


@contextmanager
def _without_collection() -> Iterator[None]:
    """Pause garbage collection, which would search the trees' millions of tuples in vain."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@_without_collection()
def read_views(table: Table, column: Column, found: RunsFolder, extras: RunsFolder) -> list[View]:
    """The column's views: of raw trees, and of post-processed ones.

    A run whose trees are damaged is taken out of the table, and recorded in `found`. Damage that
    casts no doubt on a run's scores is recorded in `extras`.
    """
    rows = [row for row in table.rows if column in row.systems]
    runs = [run for row in rows for run in row.systems[column].runs]
    gold = _read_gold(runs, extras)
    if not gold:
        return []
    forms = _read_forms(runs, gold, extras)
    findings = {part: {row: Findings(row) for row in rows} for part in PARTS}
    for row in rows:
        system = row.systems.pop(column)
        sound = []
        for run in system.runs:
            if (parts := _read_predictions(run, gold, found)) is not None:
                sound.append(run)
                for part, (trees, counts) in parts.items():
                    findings[part][row].add(run, gold, trees, counts)
        if sound:
            row.systems[column] = replace(system, runs=sound)
            curves = learning_curves(row.systems[column], extras)
            for by_row in findings.values():
                by_row[row].curves = curves
    shared = Gold(pack_gold(gold, forms), sides(gold), forms is not None)
    return [
        View(table, column, part, shared, with_trees)
        for part, by_row in findings.items()
        if (with_trees := [each for each in by_row.values() if each.seeds])
    ]


def _read_predictions(
    run: Run, gold: Sequence[Tree], found: RunsFolder
) -> dict[str, tuple[list[Tree], Tally]] | None:
    """The run's trees by part: none if only its record was kept, and None if they are damaged."""
    kept = [part for part in run.scores if (run.folder / PARTS[part]).exists()]
    parts = {}
    for part in kept:
        with found.reading(run.folder / PARTS[part]):
            parts[part] = run.predicted_trees(part, gold)
    return parts if len(parts) == len(kept) else None


def _read_gold(runs: Sequence[Run], extras: RunsFolder) -> Sequence[Tree]:
    """The first sound copy of the gold trees, which all these runs share."""
    for run in runs:
        if (path := run.folder / GOLD_FILE).exists():
            with extras.reading(path):
                return run.gold_trees()
    return []


def _read_forms(
    runs: Sequence[Run], gold: Sequence[Tree], extras: RunsFolder
) -> list[tuple[str, ...]] | None:
    """The treebank's spelling, from any run that has kept it. Runs of format 1 have not."""
    for run in runs:
        if (path := run.folder / FORMS_FILE).exists():
            with extras.reading(path):
                return read_forms(path, gold)
    return None
