"""The plots of branching, recall and agreement, which the page shows as tables instead."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from treebench.eval.figures.pens import INK
from treebench.eval.report.analysis import SIDES
from treebench.eval.report.looks import Look
from treebench.eval.report.plots import KeyEntry, Plot

SIDE_COLOURS = {"left": "#0b62a4", "middle": "#c3c9d1", "right": "#b95a00"}
NARROWEST_NAMED_SHARE = 7
"""A bar of a smaller percentage has no room for its figure."""

_SHADES = LinearSegmentedColormap.from_list("heat", ["#ffffff", "#79a9cd"])
_ROW_INCHES, _CELL_INCHES = 0.22, 0.48


def branching(names: Sequence[str], counts: Sequence[Counter[str]]) -> Plot:
    figure, axes = _rows(names, 3.2, "constituents by their place in their parent, in percent")
    starts = np.zeros(len(names))
    for side, colour in SIDE_COLOURS.items():
        shares = np.array([100 * each[side] / max(each.total(), 1) for each in counts])
        bars = axes.barh(np.arange(len(names)) + 0.5, shares, 0.8, starts, color=colour)
        labels = [f"{share:.0f}" if share >= NARROWEST_NAMED_SHARE else "" for share in shares]
        ink = INK if side == "middle" else "white"
        axes.bar_label(bars, labels, label_type="center", size=7.5, color=ink)
        starts += shares
    axes.set(xlim=(0, 100), xticks=[])
    return Plot(figure, [KeyEntry(SIDES[s], Look(c, None, "s")) for s, c in SIDE_COLOURS.items()])


def heat(
    names: Sequence[str],
    headings: Sequence[str],
    percentages: Sequence[Sequence[float | None]],
    meaning: str,
) -> Plot:
    cell = max(_CELL_INCHES, 0.075 * max(map(len, headings)))
    figure, axes = _rows(names, cell * len(headings), meaning)
    values = np.array(percentages, dtype=float)  # [row, heading]
    axes.pcolormesh(values, cmap=_SHADES, vmin=0, vmax=100, edgecolors="white", lw=0.5)
    for row, column in np.argwhere(~np.isnan(values)):
        text = f"{values[row, column]:.1f}"
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", size=8)
    axes.set_xticks(np.arange(len(headings)) + 0.5, headings)
    axes.xaxis.tick_top()
    return Plot(figure, [])


def _rows(names: Sequence[str], inches: float, meaning: str) -> tuple[Figure, Axes]:
    """A figure with a row for each name. Its labels lie outside, so export it with `tight`."""
    figure = Figure((inches, _ROW_INCHES * len(names)))
    axes = figure.add_axes((0, 0, 1, 1), frameon=False)
    axes.set_yticks(np.arange(len(names)) + 0.5, names)
    axes.set_ylim(len(names), 0)
    axes.set_xlabel(meaning, size=8)
    axes.tick_params(length=0, labelsize=8)
    return figure, axes
