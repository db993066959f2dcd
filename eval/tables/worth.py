"""Worth in trees: how many trees a supervised parser needs to match an unsupervised one."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean
from typing import Literal, NamedTuple

from treebench.eval.results.systems import System
from treebench.eval.tables.layout import Column, Row, Table

SIZES = (10, 30, 100, 300, 1000)
"""The usual values of `train_trees`, beside all trees."""

Curve = dict[int, list[float]]
"""For each number of trees, in rising order, the F1 of each draw."""


class Trees(NamedTuple):
    """A number of trees or, where that lies outside what was measured, a bound on it."""

    relation: Literal["fewer than", "about", "more than"]
    number: float

    def __str__(self) -> str:
        return f"{self.relation} {self.figure}"

    @property
    def figure(self) -> str:
        """The number as it is printed: to two significant digits if it is interpolated."""
        number = float(f"{self.number:.2g}") if self.relation == "about" else self.number
        return f"{round(number):,}"


class Worth(NamedTuple):
    trees: Trees
    """The worth by the mean of the draws and the mean of the seeds."""
    least: Trees
    """The worth by the best draws and the worst seed."""
    most: Trees

    def __str__(self) -> str:
        return f"{self.trees} {'tree' if self.trees.figure == '1' else 'trees'}"

    @property
    def range(self) -> str:
        ends = (end.figure if end.relation == "about" else str(end) for end in self[1:])
        return " to ".join(dict.fromkeys(ends))


@dataclass(frozen=True)
class Comparison:
    """Supervised curves and unsupervised levels on one test set, each by its row's label."""

    table: Table
    column: Column
    measure: str
    curves: dict[str, Curve]
    levels: dict[str, list[float]]
    """The F1 of each seed."""

    @property
    def title(self) -> str:
        return f"{self.table.title}, {self.column.heading}"

    def worth(self, label: str) -> Worth:
        """A row's worth, measured by the supervised parser that needs the fewest trees."""
        seeds, found = self.levels[label], []
        for of_draws, level in (fmean, fmean(seeds)), (max, min(seeds)), (min, max(seeds)):
            lines = ({n: of_draws(f1) for n, f1 in curve.items()} for curve in self.curves.values())
            found.append(min((crossing(line, level) for line in lines), key=_sooner))
        return Worth(*found)


def crossing(line: Mapping[int, float], level: float) -> Trees:
    """Where a line first reaches the level. It is straight in the logarithm of the trees."""
    points = sorted(line.items())
    if points[0][1] >= level:
        return Trees("about" if points[0][1] == level else "fewer than", points[0][0])
    for (fewer, below), (more, above) in pairwise(points):
        if above >= level:
            return Trees("about", fewer * math.pow(more / fewer, (level - below) / (above - below)))
    return Trees("more than", points[-1][0])


def _sooner(trees: Trees) -> tuple[bool, float, bool]:
    """A sort key: fewer trees first. Among curves that never reach the level, the longest."""
    never = trees.relation == "more than"
    return never, -trees.number if never else trees.number, trees.relation == "about"


def comparisons(tables: Sequence[Table], metric: str, length: str) -> Iterator[Comparison]:
    """A comparison for each test set that has a supervised parser trained on its treebank."""
    for table in tables:
        for column in table.columns:
            curves: dict[str, Curve] = defaultdict(dict)
            levels = {}
            for row in table.rows:
                system = row.systems.get(column)
                if not system or not (scores := _scores(system, metric, length)):
                    continue
                if row.competes:
                    levels[row.label] = scores
                elif trees := _gold_trees(system):
                    # All trees may also have been asked for by their number.
                    curves[_curve_label(row)].setdefault(trees, []).extend(scores)
            if curves:
                ordered = {label: dict(sorted(curve.items())) for label, curve in curves.items()}
                ranked = dict(sorted(levels.items(), key=lambda level: -fmean(level[1])))
                yield Comparison(table, column, metric, ordered, ranked)


def _scores(system: System, metric: str, length: str) -> list[float]:
    """Each seed's score, for the system's raw or post-processed trees, whichever are better."""
    parts = []
    for part in system.first.scores:
        scores = [run.f1(part, length, metric) for run in system.runs]
        if None not in scores:
            parts.append([f1 for f1 in scores if f1 is not None])
    return max(parts, key=fmean, default=[])


def _gold_trees(system: System) -> int | None:
    """How many of this treebank's own trees it was trained on."""
    run = system.first
    trees = run.record.training.notes.get("trees")
    is_own = not run.trained_elsewhere and "teacher" not in run.record.variant
    return trees if is_own and type(trees) is int and trees > 0 else None


def _curve_label(row: Row) -> str:
    options = tuple(each for each in row.options if not each.startswith("train_trees="))
    return Row(row.model, row.title, row.kind, options, row.name).label
