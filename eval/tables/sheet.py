"""A table as it is printed, whatever the format."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from treebench.eval.tables.layout import Row
from treebench.eval.tables.measures import Cell, Figure, Measure

MISSING = "–"


class Group(NamedTuple):
    """Columns under one heading."""

    heading: str
    columns: list[str]


class Line(NamedTuple):
    kind: Literal["runs", "paper", "difference", "heading"]
    label: str
    cells: list[Cell | str]
    """A cell for each column. A cell of text is a number of seeds, or empty."""
    starts_block: bool = False


class Section(NamedTuple):
    title: str
    lines: list[Line]


@dataclass(frozen=True)
class Sheet:
    title: str
    groups: list[Group]
    sections: list[Section]
    legend: str
    notes: list[str]

    @property
    def columns(self) -> list[str]:
        return [column for group in self.groups for column in group.columns]

    @property
    def has_headings(self) -> bool:
        return any(group.heading for group in self.groups)


def cell_text(cell: Cell, line: Line, show: Callable[[Figure], str]) -> list[str]:
    """The score and, in parentheses, the post-processed one, as far as they exist."""
    parts = [show(cell.raw)] if cell.raw else []
    parts += [f"({show(cell.postprocessed)})"] if cell.postprocessed else []
    return parts or [MISSING if line.kind == "runs" else ""]


def marked(cells: Mapping[Row, Cell], measure: Measure) -> dict[Row, Cell]:
    """A column's cells as they are shown, with the best of each part marked."""
    # Figures that print alike are equally good.
    rivals = [cell for row, cell in cells.items() if row.competes and measure.is_ranked]
    best = [
        max((round(figure.mean, 2) for cell in rivals if (figure := cell[part])), default=None)
        for part in range(len(Cell()))
    ]

    def mark(row: Row, part: int, figure: Figure) -> Figure:
        is_best = row.competes and round(figure.mean, 2) == best[part]
        return replace(figure, best=is_best, sd=figure.sd if measure.shows_sd else None)

    return {
        row: Cell(*(figure and mark(row, part, figure) for part, figure in enumerate(cell)))
        for row, cell in cells.items()
    }


def in_blocks(rows: Mapping[Row, list[Line]]) -> list[Line]:
    """Each row's lines, with a break before the baselines and headings over those set apart."""
    lines: list[Line] = []
    last_block = None
    for row, (first, *rest) in rows.items():
        block = "baseline" if row.kind == "oracle" else row.kind
        if block != last_block and row.heading:
            blank: list[Cell | str] = [""] * len(first.cells)
            lines += [Line("heading", row.heading, blank, starts_block=True), first, *rest]
        else:
            lines += [first._replace(starts_block=block != last_block), *rest]
        last_block = block
    return lines


def extent(values: Iterable[float]) -> str:
    """The range of the values, such as `2` or `1.9–2.1`."""
    ordered = sorted(values)
    return "–".join(dict.fromkeys(f"{value:.3g}" for value in (ordered[0], ordered[-1])))
