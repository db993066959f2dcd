"""One dataset's table: a row for each system, and a group of columns for each setting."""

from collections.abc import Iterator, Sequence
from itertools import product

from treebench.eval.results.published import is_comparable, paper_of
from treebench.eval.results.systems import RunsFolder, System
from treebench.eval.scores import LENGTHS
from treebench.eval.tables.choice import Choice
from treebench.eval.tables.layout import Column, Row, Table
from treebench.eval.tables.measures import Cell, Figure, Measure
from treebench.eval.tables.notes import legend, marks, notes
from treebench.eval.tables.sheet import Group, Line, Section, Sheet, in_blocks, marked

NOT_IN_PAPER = "§"


def by_setting(table: Table, choice: Choice, found: RunsFolder) -> Sheet:
    measures = choice.measures(table)
    lengths = choice.lengths_of(table)
    if not (choice.lengths or any(measure.by_length for measure in measures)):
        lengths = ["all"]
    sections = [
        Section(section_title(table.split, length), _lines(table, measures, length, choice.paper))
        for length in lengths
    ]
    headings = ["seeds", *(measure.heading for measure in measures)]
    return Sheet(
        table.title,
        [Group(column.heading, headings) for column in table.columns],
        sections,
        " ".join([legend(table.rows, measures, sections), *_about_paper(table, choice.paper)]),
        list(notes(table, measures, found)),
    )


def section_title(split: str, length: str) -> str:
    return f"{split.capitalize()} sentences of {LENGTHS[length]}"


def paper_cell(table: Table, model: str, column: Column, length: str, metric: str) -> Cell:
    """The published figures, or none unless the column was tested on the paper's sentences."""
    if not (table.paper and table.in_paper) or table.has_other_test(column):
        return Cell()
    if not (cell := table.paper.cell(table.dataset, column.setting, model, length, metric)):
        return Cell()
    pairs = (cell.f1, cell.sd), (cell.f1_postprocessed, cell.sd_postprocessed)
    return Cell(*(None if mean is None else Figure(mean, sd) for mean, sd in pairs))


def is_in_paper(table: Table, row: Row) -> bool:
    return row.model in paper_of(table.protocol).models


def _lines(table: Table, measures: Sequence[Measure], length: str, paper: bool) -> list[Line]:
    """The table's lines. With `paper`, each model's rows are followed by the published ones."""
    ours = {
        (column, measure): marked(
            {row: measure.cell(row.systems.get(column), length) for row in table.rows}, measure
        )
        for column, measure in product(table.columns, measures)
    }

    def across(cells: dict[tuple[Column, Measure], Cell], row: Row | None) -> list[Cell | str]:
        line: list[Cell | str] = []
        for column in table.columns:
            line.append(_seeds(row, column) if row else "")
            line += [cells[column, m] if m.by_length or length == "all" else "" for m in measures]
        return line

    last_rows = {row.model: row for row in table.rows}
    lines = {}
    for row in table.rows:
        own = {key: cells[row] for key, cells in ours.items()}
        label = f"{row.label} {NOT_IN_PAPER}" if _is_marked(table, row) else row.label
        lines[row] = [Line("runs", label, across(own, row))]
        theirs = {(c, m): paper_cell(table, row.model, c, length, m.name) for c, m in ours}
        if not (paper and any(map(any, theirs.values()))):
            continue
        differences = {key: _difference(own[key], theirs[key]) for key in ours}
        if any(map(any, differences.values())) and all(map(_is_as_published, row.systems.values())):
            lines[row].append(Line("difference", "minus the paper's", across(differences, None)))
        if row is last_rows[row.model]:
            lines[row].append(Line("paper", "in the paper", across(theirs, None)))
    return in_blocks(lines)


def _is_marked(table: Table, row: Row) -> bool:
    """Whether the row is marked as not in the paper. A name that the user chose never is."""
    return not (is_in_paper(table, row) or row.name)


def _about_paper(table: Table, shows_figures: bool) -> Iterator[str]:
    layout = paper_of(table.protocol)
    if any(_is_marked(table, row) for row in table.rows):
        yield f"{NOT_IN_PAPER} Not in the paper: {layout.citation} did not run this model."
    others = [column.setting for column in table.columns if table.has_other_test(column)]
    if table.paper and others:
        yield (
            f"The test set of {', '.join(dict.fromkeys(others))} is not the paper's, "
            "so those scores cannot be compared with it."
        )
    if shows_figures and table.in_paper and layout.remark:
        yield layout.remark


def _seeds(row: Row, column: Column) -> str:
    systems = [row.systems[column]] if column in row.systems else []
    after = marks(systems, has_unfinished=column in row.unfinished)
    return f"{sum(len(system.runs) for system in systems)}{after}" if systems or after else ""


def _is_as_published(system: System) -> bool:
    """Whether the system is the paper's model, with its options or tuned, on the paper's data."""
    record = system.first.record
    options = {k: v for k, v in record.variant.items() if k.startswith("model.")}
    changed = {key: value for key, value in options.items() if key not in system.tuned}
    theirs = paper_of(record.protocol).options.get(record.model, {})
    return is_comparable(record) and changed == theirs and "teacher" not in record.variant


def _difference(ours: Cell, theirs: Cell) -> Cell:
    return Cell(
        *(
            Figure(round(our.mean, 2) - their.mean, signed=True) if our and their else None
            for our, their in zip(ours, theirs, strict=True)
        )
    )
