"""Tables as tab-separated values: a line for each cell that has a run."""

import csv
import io
from collections.abc import Iterator
from itertools import product

from treebench.eval.runs import LENGTHS, RunsFolder
from treebench.eval.scores import METRICS
from treebench.eval.tables.cells import Cell, extent, own_cell, paper_cell
from treebench.eval.tables.layout import PAPER_MODELS, Column, Row, Table

_KEYS = ("dataset", "setting", "model", "test", "metric")
_FIGURES = ("f1", "sd", "f1_postprocessed", "sd_postprocessed")
_FACTS = (
    *("protocol", "options", "seeds", "unfinished", "budget_cut", "epochs", "vectors"),
    *("vectors_digest", "synthetic", "model_in_paper", "signature"),
)


def tsv(tables: list[Table], found: RunsFolder, paper: bool) -> Iterator[str]:
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerow([*_KEYS, *_FIGURES, *_FACTS, *(f"paper_{name}" for name in _FIGURES if paper)])
    for table in tables:
        for length, row, column, metric in product(LENGTHS, table.rows, table.columns, METRICS):
            if column in row.systems or column in row.unfinished:
                published = paper_cell(table, row.model, column, length, metric)
                writer.writerow(
                    [
                        *(table.dataset, column.setting, row.model, length, metric),
                        *_figures(own_cell(row.systems.get(column), length, metric)),
                        *_facts(table, row, column),
                        *(_figures(published) if paper else []),
                    ]
                )
    yield text.getvalue().removesuffix("\n")


def _figures(cell: Cell) -> list[str]:
    values = [value for each in cell for value in ((each.mean, each.sd) if each else (None, None))]
    return ["" if value is None else f"{value:.2f}" for value in values]


def _facts(table: Table, row: Row, column: Column) -> list[object]:
    runs = row.systems[column].runs if column in row.systems else []
    return [
        table.protocol,
        ", ".join(row.options),
        len(runs),
        len(row.unfinished.get(column, [])),
        sum(run.cut_by is not None for run in runs),
        extent(run.epochs for run in runs) if runs else "",
        *((runs and runs[0].vectors) or ("", "")),
        str(table.synthetic).lower(),
        str(row.model in PAPER_MODELS).lower(),
        column.signature,
    ]
