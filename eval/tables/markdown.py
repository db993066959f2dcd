"""Tables as Markdown, with columns that also line up in a terminal."""

import re
from collections.abc import Iterator

from rich.cells import cell_len

from treebench.eval.runs import LENGTHS, RunsFolder
from treebench.eval.scores import METRICS
from treebench.eval.tables.cells import Figure, cell_text, legend, lines, notes
from treebench.eval.tables.layout import Table

# An underscore within a word marks nothing up, and settings are easier to read without a backslash.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")


def markdown(tables: list[Table], found: RunsFolder, paper: bool) -> Iterator[str]:
    for table in tables:
        yield from (f"## {_escape(table.title)}", "")
        for length, title in LENGTHS.items():
            yield from (f"Test sentences of {title}:", "")
            yield from _aligned(_grid(table, length, paper))
            yield ""
        yield from (legend(table), "")
        yield from (f"- {_escape(note)}" for note in notes(table, found))
        yield ""
    if found.notes:
        yield from ("## Not in the tables", "")
        yield from (f"- {_escape(note)}" for note in found.notes)


def _grid(table: Table, length: str, paper: bool) -> list[list[str]]:
    # Markdown has no cell that spans columns, so a setting is named over its first.
    grid = [[""], ["model"]]
    for column in table.columns:
        grid[0] += ["", _escape(column.heading), "", ""]
        grid[1] += ["seeds", *METRICS]
    for line in lines(table, length, paper):
        row = [_escape(line.label) if line.kind == "runs" else f"*{line.label}*"]
        for seeds, cells in line.groups:
            row += [seeds, *(" ".join(cell_text(cell, line, _show)) for cell in cells)]
        grid.append(row)
    return grid


def _aligned(grid: list[list[str]]) -> Iterator[str]:
    widths = [max(map(cell_len, column)) for column in zip(*grid, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    for label, *cells in grid[0], rule, *grid[1:]:
        padded = [
            " " * (width - cell_len(cell)) + cell
            for cell, width in zip(cells, widths[1:], strict=True)
        ]
        yield f"| {label}{' ' * (widths[0] - cell_len(label))} | {' | '.join(padded)} |"


def _show(figure: Figure) -> str:
    return f"**{figure}**" if figure.best else str(figure)


def _escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
