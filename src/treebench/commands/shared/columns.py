"""The small tables that commands print for people."""

from collections.abc import Sequence

from tabulate import tabulate


def aligned(rows: Sequence[Sequence[str | float | None]]) -> list[str]:
    """A line for each row, with its label on the left and its figures to two decimals.

    >>> print(*aligned([["", "F1"], ["ccm", 7.5], ["ccl", None]]), sep="\\n")
           F1
    ccm  7.50
    ccl     -
    """
    cells = [[f"{c:.2f}" if isinstance(c, int | float) else c or "-" for c in r[1:]] for r in rows]
    text = tabulate(
        [[row[0], *figures] for row, figures in zip(rows, cells, strict=True)],
        tablefmt="plain",
        colalign=["left", *["right"] * len(cells[0])],
        disable_numparse=True,
        preserve_whitespace=True,
    )
    return text.splitlines()
