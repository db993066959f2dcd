"""Tables 1 and 2 of Li, Cao, Cai, Jiang and Tu (ACL 2020)."""

import csv
from functools import cache
from pathlib import Path
from typing import NamedTuple


class Cell(NamedTuple):
    f1: float | None
    sd: float | None
    f1_postprocessed: float | None
    sd_postprocessed: float | None


@cache
def paper_cells() -> dict[tuple[str, ...], Cell]:
    """By dataset, setting, model, test length (`len10` or `all`) and metric."""
    with Path(__file__).with_name("paper_tables.tsv").open(encoding="utf-8", newline="") as file:
        _header, *rows = csv.reader(file, delimiter="\t")
    return {tuple(row[:5]): Cell(*(float(v) if v else None for v in row[5:])) for row in rows}
