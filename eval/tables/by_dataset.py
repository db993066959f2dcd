"""Several datasets in one table: a column for each, and their mean."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from statistics import fmean

from treebench.eval.results.published import paper_of
from treebench.eval.results.systems import RunsFolder
from treebench.eval.tables.by_setting import section_title
from treebench.eval.tables.choice import Choice
from treebench.eval.tables.layout import Column, Row, Table, row_order
from treebench.eval.tables.measures import Cell, Figure, Measure
from treebench.eval.tables.notes import legend, marks, notes
from treebench.eval.tables.sheet import Group, Line, Section, Sheet, extent, in_blocks, marked

MEAN = "mean"


@dataclass(frozen=True)
class Benchmark:
    """The runs of one protocol, setting and split, over all datasets."""

    table: Table
    """A table whose columns are the datasets."""
    setting: str
    parts: list[Table]
    """The same runs as a table of one column for each dataset."""

    @property
    def has_mean(self) -> bool:
        """Whether there is a mean. There is none if a dataset has two test sets."""
        return len({part.data for part in self.parts}) == len(self.parts)

    def measures(self, choice: Choice) -> list[Measure]:
        headline = paper_of(self.table.protocol).metrics[:1]
        return replace(choice, metrics=choice.metrics or headline).measures(self.table)

    def mean(self, cells: Sequence[Cell]) -> Cell:
        """The mean of a row's cells, if the row has a figure for every dataset."""
        parts = [[cell[part] for cell in cells] for part in range(len(Cell()))]
        means = (
            Figure(fmean(x.mean for x in each if x)) if self.has_mean and all(each) else None
            for each in parts
        )
        return Cell(*means)


def benchmarks(tables: Sequence[Table], keeps_order: bool = False) -> Iterator[Benchmark]:
    """A benchmark for each protocol, setting and split. `keeps_order` leaves rows unsorted."""
    parts = defaultdict(list)
    for table in tables:
        for column in table.columns:
            rows = [row for row in table.rows if column in row.systems or column in row.unfinished]
            if rows:
                key = table.protocol, column.setting, table.split
                parts[key].append(replace(table, columns=[column], rows=rows))
    for (protocol, setting, split), of_datasets in parts.items():
        whole = _joined(of_datasets, Table(MEAN, protocol, False, split))
        whole.rows.sort(key=lambda row: row.heading if keeps_order else row_order(row, protocol))
        yield Benchmark(whole, setting, of_datasets)


def by_dataset(benchmark: Benchmark, choice: Choice, found: RunsFolder) -> Sheet:
    table, measures = benchmark.table, benchmark.measures(choice)
    sections = [
        Section(
            f"{section_title(table.split, length)}, {measure.name}",
            _lines(benchmark, measure, length),
        )
        for length, measure in product(choice.lengths or ["all"], measures)
        if measure.by_length or length == "all"
    ]
    about_mean = (
        "The mean gives each dataset the same weight, and needs a figure for each."
        if benchmark.has_mean
        else "There is no mean, as a dataset has more than one test set."
    )
    every_note = (
        note
        for part, column in zip(benchmark.parts, table.columns, strict=True)
        for note in notes(part, measures, found, column.heading)
    )
    sets = f"{benchmark.setting}, dev sets" if table.split == "dev" else benchmark.setting
    return Sheet(
        f"{sets}, {table.protocol} protocol",
        [Group("", ["seeds", *(column.heading for column in table.columns), MEAN])],
        sections,
        f"{legend(table.rows, measures, sections)} {about_mean}",
        list(dict.fromkeys(every_note)),
    )


def _joined(parts: Sequence[Table], whole: Table) -> Table:
    """The datasets' tables side by side. Rows with the same model and options become one."""
    rows: dict[object, Row] = {}
    for part in parts:
        (old,) = part.columns
        new = Column(old.setting, old.signature, part.data + old.heading.removeprefix(old.setting))
        whole.columns.append(new)
        for row in part.rows:
            key = row.model, row.kind, row.name or row.options
            joined = rows.setdefault(key, replace(row, systems={}, unfinished={}))
            if old in row.systems:
                joined.systems[new] = row.systems[old]
            if old in row.unfinished:
                joined.unfinished[new] = row.unfinished[old]
    whole.rows = list(rows.values())
    return whole


def _lines(benchmark: Benchmark, measure: Measure, length: str) -> list[Line]:
    rows = benchmark.table.rows
    columns = [
        {row: measure.cell(row.systems.get(column), length) for row in rows}
        for column in benchmark.table.columns
    ]
    columns.append({row: benchmark.mean([cells[row] for cells in columns]) for row in rows})
    columns = [marked(cells, measure) for cells in columns]
    lines = {}
    for row in rows:
        seeds = extent([len(system.runs) for system in row.systems.values()] or [0])
        seeds += marks(row.systems.values(), has_unfinished=bool(row.unfinished))
        lines[row] = [Line("runs", row.label, [seeds, *(cells[row] for cells in columns)])]
    return in_blocks(lines)
