"""What the user wants to see: which rows and metrics, and under which names."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from treebench.eval.metrics import METRICS
from treebench.eval.results.published import LI2020, paper_of
from treebench.eval.tables.layout import Row, Table
from treebench.eval.tables.measures import Measure, find_measures
from treebench.support.errors import TreebenchError


@dataclass(frozen=True)
class Choice:
    """The columns to show. A choice that is left empty follows the protocol's paper."""

    metrics: Sequence[str] = ()
    lengths: Sequence[str] = ()
    paper: bool = False
    """Whether to show published figures."""

    def measures(self, table: Table) -> list[Measure]:
        layout = paper_of(table.protocol)
        # The layout of Li et al. has room for later metrics, unless their figures stand beside it.
        is_open = layout is LI2020 and not (self.paper and table.in_paper)
        systems = [system for row in table.rows for system in row.systems.values()]
        return find_measures(self.metrics or (METRICS if is_open else layout.metrics), systems)

    def lengths_of(self, table: Table) -> Sequence[str]:
        return self.lengths or paper_of(table.protocol).lengths


def keep_rows(tables: Sequence[Table], selectors: Sequence[str]) -> list[Table]:
    """Leave only the selected rows, in the selectors' order, and the tables that have any."""
    for selector in selectors:
        _check_is_used(selector, tables)
    for table in tables:
        rows = dict.fromkeys(row for each in selectors for row in _select(each, table.rows))
        table.rows = sorted(rows, key=lambda row: row.heading)
    return [table for table in tables if any(row.systems or row.unfinished for row in table.rows)]


def name_row(tables: Sequence[Table], selector: str, name: str) -> None:
    """Rename the selected row. If several match, take the one that has no further options."""
    _check_is_used(selector, tables)
    for table in tables:
        rows = _select(selector, table.rows)
        rows = [row for row in rows if len(row.options) == selector.count(":")] or rows
        if len(rows) > 1:
            raise TreebenchError(
                f"{selector!r} is more than one row, so it cannot take one name; "
                f"choose from: {_selectors(rows)}"
            )
        for row in rows:
            row.name = name


def _select(selector: str, rows: Iterable[Row]) -> list[Row]:
    """The rows that match a model's name and any options, as in `npcfg:nonterminals=8`."""
    model, *options = (part.strip() for part in selector.split(":"))
    wanted = {each.removeprefix("model.").removeprefix("trainer.") for each in options}
    return [
        row
        for row in rows
        if model.casefold() in (row.model.casefold(), row.title.casefold())
        and wanted <= set(row.options)
    ]


def _check_is_used(selector: str, tables: Sequence[Table]) -> None:
    rows = [row for table in tables for row in table.rows]
    if rows and not _select(selector, rows):
        raise TreebenchError(f"there is no row {selector!r}; choose from: {_selectors(rows)}")


def _selectors(rows: Iterable[Row]) -> str:
    return ", ".join(dict.fromkeys(" ".join(":".join([r.model, *r.options]).split()) for r in rows))
