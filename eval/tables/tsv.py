"""Tables as tab-separated values: a line for each cell that has a run."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product

from treebench.eval.metrics import METRICS
from treebench.eval.results.published import paper_of
from treebench.eval.scores import LENGTHS
from treebench.eval.tables.by_dataset import MEAN, Benchmark
from treebench.eval.tables.by_setting import is_in_paper, paper_cell
from treebench.eval.tables.choice import Choice
from treebench.eval.tables.layout import Column, Row, Table
from treebench.eval.tables.measures import Cell
from treebench.eval.tables.sheet import extent

Record = dict[str, object]

_KEYS = ("dataset", "setting", "model", "test", "metric")
_FIGURES = ("f1", "sd", "f1_postprocessed", "sd_postprocessed")
_FACTS = (
    *("protocol", "options", "seeds", "unfinished", "budget_cut", "epochs", "vectors"),
    *("vectors_digest", "synthetic", "model_in_paper", "signature"),
)
_PUBLISHED = tuple(f"paper_{name}" for name in _FIGURES)
_ORIGIN = ("label", "kind", "split", "trained_on", "imported", "source")

_FORMULA = re.compile(r"\s*[-=+@＝＋－＠]|[\t\r\n]")
"""How a cell begins that a spreadsheet would run."""


def tsv(records: Iterable[Record], paper: bool) -> str:
    text = io.StringIO()
    columns = [*_KEYS, *_FIGURES, *_FACTS, *(_PUBLISHED if paper else ()), *_ORIGIN]
    writer = csv.DictWriter(
        text, columns, extrasaction="ignore", dialect="excel-tab", lineterminator="\n"
    )
    writer.writeheader()
    writer.writerows({key: _as_text(value) for key, value in each.items()} for each in records)
    return text.getvalue()


def table_records(table: Table, choice: Choice) -> Iterator[Record]:
    """A record for each cell, with every metric and length unless some are chosen."""
    names = choice.metrics or list(dict.fromkeys([*METRICS, *paper_of(table.protocol).metrics]))
    measures = replace(choice, metrics=names).measures(table)
    for length, row, column in product(choice.lengths or LENGTHS, table.rows, table.columns):
        if column not in row.systems and column not in row.unfinished:
            continue
        for measure in (each for each in measures if each.by_length or length == "all"):
            published = paper_cell(table, row.model, column, length, measure.name)
            yield {
                **_about_row(table, row, column.setting, length, measure.name),
                **_figures(_FIGURES, measure.cell(row.systems.get(column), length)),
                **_about_runs(table, row, column),
                **_figures(_PUBLISHED, published),
            }


def benchmark_records(benchmark: Benchmark, choice: Choice) -> Iterator[Record]:
    """Each dataset's lines, and then the means, under the name `mean`."""
    table, measures = benchmark.table, benchmark.measures(choice)
    lengths = choice.lengths or ["all"]
    for part in benchmark.parts:
        yield from table_records(part, Choice([each.name for each in measures], lengths))
    for length, row, measure in product(lengths, table.rows, measures):
        cells = [measure.cell(row.systems.get(column), length) for column in table.columns]
        if any(mean := benchmark.mean(cells)):
            about = _about_row(table, row, benchmark.setting, length, measure.name)
            yield about | _figures(_FIGURES, mean) | {"dataset": MEAN}


def _as_text(value: object) -> str:
    # Python's writer does not quote a carriage return, which would end the line in a spreadsheet.
    text = str(value).lower() if isinstance(value, bool) else str(value).replace("\r", "\n")
    return f"'{text}" if _FORMULA.match(text) else text


def _figures(names: Sequence[str], cell: Cell) -> Record:
    values = [value for each in cell for value in ((each.mean, each.sd) if each else (None, None))]
    return {n: f"{value:.2f}" for n, value in zip(names, values, strict=True) if value is not None}


def _about_row(table: Table, row: Row, setting: str, length: str, metric: str) -> Record:
    return {
        **dict(zip(_KEYS, (table.dataset, setting, row.model, length, metric), strict=True)),
        "protocol": table.protocol,
        "options": ", ".join(row.options),
        "model_in_paper": is_in_paper(table, row),
        "label": row.label,
        "kind": row.kind,
        "split": table.split,
    }


def _about_runs(table: Table, row: Row, column: Column) -> Record:
    system = row.systems.get(column)
    runs = system.runs if system else []
    facts: Record = {
        "seeds": len(runs),
        "unfinished": len(row.unfinished.get(column, [])),
        "budget_cut": sum(run.cut_by is not None for run in runs),
        "synthetic": table.synthetic,
        "signature": column.signature or "",
    }
    if system:
        origin = system.first.record.trained_on
        facts["epochs"] = extent(run.epochs for run in runs)
        facts["vectors"], facts["vectors_digest"] = system.first.vectors or ("", "")
        facts["trained_on"] = (
            f"{origin.dataset} {origin.setting} {origin.protocol}" if origin else ""
        )
        facts["imported"] = system.first.record.imported
        facts["source"] = system.source or ""
    return facts
