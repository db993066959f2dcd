"""The plot of worth in trees: learning curves, with unsupervised parsers as level lines."""

from collections.abc import Sequence
from itertools import cycle
from statistics import fmean

from matplotlib.figure import Figure

from treebench.eval.figures.export import export, house_style
from treebench.eval.figures.pens import COLOURS, SOFT
from treebench.eval.tables.worth import Comparison

_MARKERS = "osD^vP"
_LINES_OF_TEXT = 24


@house_style()
def plot(comparison: Comparison, kind: str) -> bytes:
    """The plot as a file's bytes. Each line's band reaches from its worst seed to its best."""
    figure = Figure((5, 3.8))
    axes = figure.subplots()
    lines = []
    for curve, colour, marker in zip(comparison.curves.values(), cycle(COLOURS), cycle(_MARKERS)):
        low, mean, high = ([of(f1) for f1 in curve.values()] for of in (min, fmean, max))
        lines += axes.plot(list(curve), mean, color=colour, marker=marker, markersize=4)
        axes.fill_between(list(curve), low, high, color=colour, alpha=0.2, linewidth=0)
    for seeds in comparison.levels.values():
        axes.axhline(fmean(seeds), color=SOFT, linewidth=0.8, linestyle="dashed", zorder=1)
        axes.axhspan(min(seeds), max(seeds), color=SOFT, alpha=0.1, linewidth=0)

    sizes = sorted({size for curve in comparison.curves.values() for size in curve})
    axes.set_xscale("log")
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.minorticks_off()
    axes.set(xlabel="labelled trees", ylabel=f"{comparison.measure} F1")
    axes.set_title(comparison.title, size=10)
    axes.spines[["top", "right"]].set_visible(False)
    key = axes.legend(lines, ["label"] * len(lines), loc="upper left", fontsize=8, frameon=False)
    # Matplotlib would drop a label that begins with `_`.
    for text, label in zip(key.get_texts(), comparison.curves, strict=True):
        text.set_text(label)

    bottom, top = axes.get_ylim()
    levels = [fmean(seeds) for seeds in comparison.levels.values()]
    heights = _spread_out(levels, (top - bottom) / _LINES_OF_TEXT, bottom)
    for label, level, height in zip(comparison.levels, levels, heights, strict=True):
        axes.annotate(
            f"{label}: {comparison.worth(label)}",
            (1, level),
            (1.05, height),
            xycoords=axes.get_yaxis_transform(),
            size=8,
            verticalalignment="center",
            arrowprops={"arrowstyle": "-", "color": SOFT, "linewidth": 0.5, "relpos": (0, 0.5)},
        )
    return export(figure, kind, tight=True)


def _spread_out(falling: Sequence[float], gap: float, bottom: float) -> list[float]:
    """The labels' heights. Each is raised from its level until it is `gap` above the one below."""
    heights = [bottom - gap]
    for wanted in reversed(falling):
        heights.append(max(wanted, heights[-1] + gap))
    return heights[:0:-1]
