"""What a table says, whatever its format."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from statistics import fmean, stdev
from typing import Literal, NamedTuple

from treebench.data.errors import TreebenchError
from treebench.data.files import read_lines
from treebench.eval.paper import paper_cells
from treebench.eval.runs import PARTS, Attempt, Run, RunsFolder, System
from treebench.eval.scores import METRICS
from treebench.eval.tables.layout import (
    BASELINES,
    PAPER_MODELS,
    Column,
    Row,
    Table,
    option,
)

MISSING = "–"
CUT = "†"
UNFINISHED = "‡"
NOT_IN_PAPER = "§"

_KEYAKI_TESTS = {
    "len10_nopunct": "38ef9234e206",
    "len40_nopunct": "51bfb0827b62",
    "len40_punct": "f0a4ad532358",
}
"""How the digests of the paper's own test files begin."""
_SECTION_23_SENTENCES = 2416


@dataclass(frozen=True)
class Figure:
    mean: float
    sd: float | None = None
    best: bool = False
    signed: bool = False

    def __str__(self) -> str:
        if self.signed:
            return f"{self.mean:+.2f}".replace("-", "−") if round(self.mean, 2) else "0.00"
        return f"{self.mean:.2f}" + ("" if self.sd is None else f" ± {self.sd:.2f}")


class Cell(NamedTuple):
    raw: Figure | None = None
    postprocessed: Figure | None = None


class Line(NamedTuple):
    """A printed row: its label, then for each column of the table the seeds and three cells."""

    kind: Literal["runs", "paper", "difference"]
    label: str
    groups: list[tuple[str, list[Cell]]]
    is_baseline: bool


def own_cell(system: System | None, length: str, metric: str) -> Cell:
    figures = []
    for part in PARTS:
        key = part, length, metric
        values = [run.scores[key] for run in system.runs if key in run.scores] if system else []
        sd = stdev(values) if len(values) > 1 else None
        figures.append(Figure(fmean(values), sd) if values else None)
    return Cell(*figures)


def paper_cell(table: Table, model: str, column: Column, length: str, metric: str) -> Cell:
    cell = paper_cells().get((table.dataset, column.setting, model, length, metric))
    if not (cell and table.in_paper):
        return Cell()
    pairs = (cell.f1, cell.sd), (cell.f1_postprocessed, cell.sd_postprocessed)
    return Cell(*(None if mean is None else Figure(mean, sd) for mean, sd in pairs))


def lines(table: Table, length: str, paper: bool = False) -> Iterator[Line]:
    """The rows for one test length. With `paper`, each model's are followed by the paper's."""
    cells = _marked_cells(table, length)
    for model, of_model in groupby(table.rows, lambda row: row.model):
        is_baseline = model in BASELINES
        is_compared = paper and table.in_paper and model in PAPER_MODELS
        theirs = [
            [paper_cell(table, model, column, length, metric) for metric in METRICS]
            for column in table.columns
        ]
        for row in of_model:
            ours = [[cells[row, column, metric] for metric in METRICS] for column in table.columns]
            label = row.label + f" {NOT_IN_PAPER}" * (model not in PAPER_MODELS)
            seeds = [_seeds(row, column) for column in table.columns]
            yield Line("runs", label, list(zip(seeds, ours, strict=True)), is_baseline)
            if is_compared and row.systems and not any(map(_is_altered, row.systems.values())):
                pairs = zip(ours, theirs, strict=True)
                differences = [("", list(map(_difference, *pair))) for pair in pairs]
                yield Line("difference", "minus the paper's", differences, is_baseline)
        if is_compared:
            yield Line("paper", "in the paper", [("", each) for each in theirs], is_baseline)


def legend(table: Table) -> str:
    systems = [system for row in table.rows for system in row.systems.values()]
    parts = ["Unlabelled F1 in percent. The best of each column, upper bound aside, is bold."]
    if any(len(system.runs) > 1 for system in systems):
        parts.append("Mean ± sample standard deviation over seeds.")
    if any(part == "postprocessed" for each in systems for part, _, _ in each.first.scores):
        parts.append("In parentheses: after punctuation is post-processed.")
    if any(len(row.systems) < len(table.columns) for row in table.rows):
        parts.append(f"{MISSING} No finished run.")
    if any(run.cut_by for system in systems for run in system.runs):
        parts.append(f"{CUT} A budget cut training short.")
    if any(row.unfinished for row in table.rows):
        parts.append(f"{UNFINISHED} Unfinished runs are not counted.")
    if any(row.model not in PAPER_MODELS for row in table.rows):
        parts.append(f"{NOT_IN_PAPER} Not in the paper.")
    others = sorted({each.first.setting for each in systems if _has_other_test(each.first)})
    if table.in_paper and others:
        parts.append(
            f"The test set of {', '.join(others)} is not the paper's, "
            "so those scores cannot be compared with it."
        )
    return " ".join(parts)


def notes(table: Table, found: RunsFolder) -> Iterator[str]:
    """Budgets, vectors, tuned options, unfinished runs and signatures."""
    for row in table.rows:
        for column in table.columns:
            facts = list(_facts(row.systems[column])) if column in row.systems else []
            facts += [_fate(attempt, found) for attempt in row.unfinished.get(column, [])]
            if facts:
                yield f"{row.label}, {column.heading}: {'; '.join(facts)}."
    yield from (f"Signature: {column.signature}" for column in table.columns if column.signature)


def cell_text(cell: Cell, line: Line, show: Callable[[Figure], str]) -> list[str]:
    """The score and, in parentheses, the post-processed one, as far as they exist."""
    parts = [show(cell.raw)] if cell.raw else []
    parts += [f"({show(cell.postprocessed)})"] if cell.postprocessed else []
    return parts or [MISSING if line.kind == "runs" else ""]


def extent(values: Iterable[float]) -> str:
    """`2`, or `1.9–2.1`."""
    ordered = sorted(values)
    return "–".join(dict.fromkeys(f"{value:.3g}" for value in (ordered[0], ordered[-1])))


def _marked_cells(table: Table, length: str) -> dict[tuple[Row, Column, str], Cell]:
    cells = {}
    for column in table.columns:
        for metric in METRICS:
            plain = {row: own_cell(row.systems.get(column), length, metric) for row in table.rows}
            rivals = [cell for row, cell in plain.items() if row.model != "ubound"]
            for row, cell in plain.items():
                marked = []
                for part, figure in enumerate(cell):
                    # Figures that print alike are equally good.
                    means = [round(other.mean, 2) for each in rivals if (other := each[part])]
                    if figure and row.model != "ubound" and round(figure.mean, 2) == max(means):
                        figure = replace(figure, best=True)
                    marked.append(figure)
                cells[row, column, metric] = Cell(*marked)
    return cells


def _seeds(row: Row, column: Column) -> str:
    runs = row.systems[column].runs if column in row.systems else []
    marks = CUT * any(run.cut_by for run in runs) + UNFINISHED * (column in row.unfinished)
    return f"{len(runs)}{marks}" if runs or marks else ""


def _has_other_test(run: Run) -> bool:
    if run.dataset == "ktb":
        return f"|test:{_KEYAKI_TESTS.get(run.setting, '')}" not in run.signature
    # No digest of the licensed files is known, and removing punctuation may cost a sentence or two.
    return abs(run.test_sentences / _SECTION_23_SENTENCES - 1) > 0.01


def _is_altered(system: System) -> bool:
    """Whether it is another model than the paper's, such as an ablation."""
    return any(key.startswith("model.") for key in system.first.variant.keys() - system.tuned)


def _difference(ours: Cell, theirs: Cell) -> Cell:
    return Cell(
        *(
            Figure(round(our.mean, 2) - their.mean, signed=True) if our and their else None
            for our, their in zip(ours, theirs, strict=True)
        )
    )


def _facts(system: System) -> Iterator[str]:
    run = system.first
    if run.uses_seed:
        seeds = ", ".join(str(each.seed) for each in system.runs)
        yield f"{'seeds' if len(system.runs) > 1 else 'seed'} {seeds}"
    if cut := [each for each in system.runs if each.cut_by]:
        limits = sorted({f"trainer.{each.cut_by}" for each in cut})
        budget = " and ".join(option(key, run.variant.get(key)) for key in limits)
        share = f"{len(cut)} of them" if len(cut) < len(system.runs) else "training"
        yield f"{budget} cut {share} short at epoch {extent(each.epochs for each in cut)}"
    elif run.uses_seed:
        yield f"training ended at epoch {extent(each.epochs for each in system.runs)}"
    if run.vectors:
        name, digest = run.vectors
        yield option("vectors", name) + f" (digest {digest[:12]})" * bool(digest)
    if tuned := [option(key, value) for key, value in run.config.items() if key in system.tuned]:
        yield f"tuned to {', '.join(tuned)}"


def _fate(attempt: Attempt, found: RunsFolder) -> str:
    run = f"seed {attempt.seed} ({found.name(attempt.folder)})"
    with suppress(TreebenchError, StopIteration):
        return f"{run} failed: {next(read_lines(attempt.folder / 'failure.txt'))[1]}"
    return f"{run} is unfinished"
