"""The plot of worth in trees: learning curves, with unsupervised parsers as level lines."""

from collections.abc import Sequence
from itertools import cycle
from statistics import fmean

from matplotlib.figure import Figure

from treebench.eval.figures.export import export, house_style
from treebench.eval.tables.worth import Comparison

# Okabe and Ito's colours, which stay distinct for colour-blind readers.
_LOOKS = tuple(
    zip(("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"), "osD^vP", strict=True)
)
_GREY = "#5b6472"
_LINES_OF_TEXT = 24


@house_style()
def plot(comparison: Comparison, kind: str) -> bytes:
    """A band reaches from the worst draw or seed to the best."""
    figure = Figure((5, 3.8))
    axes = figure.subplots()
    lines = []
    for curve, (colour, marker) in zip(comparison.curves.values(), cycle(_LOOKS)):
        low, mean, high = ([of(f1) for f1 in curve.values()] for of in (min, fmean, max))
        lines += axes.plot(list(curve), mean, color=colour, marker=marker, markersize=4)
        axes.fill_between(list(curve), low, high, color=colour, alpha=0.2, linewidth=0)
    for seeds in comparison.levels.values():
        axes.axhline(fmean(seeds), color=_GREY, linewidth=0.8, linestyle="dashed", zorder=1)
        axes.axhspan(min(seeds), max(seeds), color=_GREY, alpha=0.1, linewidth=0)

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
    heights = _apart(levels, (top - bottom) / _LINES_OF_TEXT, bottom)
    for label, level, height in zip(comparison.levels, levels, heights, strict=True):
        axes.annotate(
            f"{label}: {comparison.worth(label)}",
            (1, level),
            (1.05, height),
            xycoords=axes.get_yaxis_transform(),
            size=8,
            verticalalignment="center",
            arrowprops={"arrowstyle": "-", "color": _GREY, "linewidth": 0.5, "relpos": (0, 0.5)},
        )
    return export(figure, kind, tight=True)


def _apart(falling: Sequence[float], gap: float, bottom: float) -> list[float]:
    """Heights near these, raised as far as is needed for their labels not to overlap."""
    heights = [bottom - gap]
    for wanted in reversed(falling):
        heights.append(max(wanted, heights[-1] + gap))
    return heights[:0:-1]
