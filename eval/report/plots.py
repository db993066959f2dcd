"""The plots that both the page and the files have. Those two each draw the key themselves."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, MaxNLocator

from treebench.eval.figures.pens import COLOURS, MARKS
from treebench.eval.report.analysis import Band
from treebench.eval.report.looks import GREY, Look, nth_look
from treebench.eval.report.training import Curves, Tuning
from treebench.eval.report.views import Findings, View


class KeyEntry(NamedTuple):
    label: str
    look: Look
    row: int | None = None
    """The row's place in the view. The lines that are drawn for it have the identifier `row-N`."""


class Plot(NamedTuple):
    figure: Figure
    key: list[KeyEntry]


def by_length(
    view: View, findings: Sequence[Findings], metric: str, looks: Mapping[str, Look]
) -> Plot:
    figure, axes = _axes("sentence length", f"{metric} F1", (5.6, 3.3))
    bands = list(findings[0].seeds[0].by_length[metric])
    places = range(len(bands))
    key = [_entry(view, each, looks) for each in findings]
    for each, (_, look, row) in zip(findings, key, strict=True):
        # [seed, band]
        scores = np.array([list(seed.by_length[metric].values()) for seed in each.seeds])
        # A line through one point cannot be seen.
        look = look._replace(marker=look.marker or "o") if len(bands) == 1 else look
        axes.plot(scores.mean(0), **line_style(look), gid=f"row-{row}", clip_on=False)
        if len(each.seeds) > 1:
            style: dict[str, Any] = {"color": look.colour, "alpha": 0.15, "lw": 0}
            axes.fill_between(places, scores.min(0), scores.max(0), **style, gid=f"row-{row}")
    axes.set_xticks(places, [_band(band) for band in bands])
    axes.set_ylim(0, min(100, axes.get_ylim()[1]))
    return Plot(figure, key)


def learning(curves: Curves) -> Plot:
    figure, axes = _axes("epoch", f"dev {curves.measure}")
    key = []
    for number, (seed, points) in enumerate(curves.by_seed.items()):
        look = nth_look(number)
        lowest = points.index(min(points, key=lambda point: point[1]))
        axes.plot(*zip(*points, strict=True), **line_style(look), markevery=[lowest])
        key.append(KeyEntry(f"seed {seed}", look))
    axes.set_xlim(left=0)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    _fit_scale(axes)
    return Plot(figure, key)


def language_models(findings: Sequence[Findings]) -> list[list[Findings]]:
    """The rows with perplexities, grouped by model, since two models' cannot be compared.

    A model with only one perplexity is left out.
    """
    by_model = defaultdict(list)
    for each in findings:
        if _points(each):
            by_model[each.row.model].append(each)
    return [rows for rows in by_model.values() if sum(len(_points(each)) for each in rows) > 1]


def against_f1(
    view: View, findings: Sequence[Findings], metric: str, looks: Mapping[str, Look]
) -> Plot:
    figure, axes = _axes("dev perplexity", f"{metric} F1, all lengths")
    key = []
    for each in findings:
        label, look, row = _entry(view, each, looks)
        key.append(KeyEntry(label, look := look._replace(dashes=None), row))
        for seed, perplexity, f1 in _points(each):
            axes.plot(perplexity, f1[metric], **line_style(look), gid=f"row-{row}")
            _name(axes, f"seed {seed}", (perplexity, f1[metric]), look.colour, f"row-{row}")
    axes.margins(0.15)
    axes.xaxis.set_major_locator(MaxNLocator(5))
    return Plot(figure, key)


def trials(tuning: Tuning, best: int) -> Plot:
    figure, axes = _axes("trial", f"dev {tuning.objective}")
    numbers, values = list(tuning.finished), list(tuning.finished.values())
    dot, line = Look(GREY, None, "o"), Look(COLOURS[0])
    winner, cross = Look(COLOURS[1], None, "D"), Look(MARKS["crossing"].colour, None, "x")
    axes.plot(numbers, values, **line_style(dot))
    axes.step(numbers, list(accumulate(values, min)), where="post", **line_style(line))
    axes.plot(best, tuning.finished[best], **line_style(winner))
    key = [KeyEntry("a trial", dot), KeyEntry("the best so far", line)]
    key.append(KeyEntry(f"the best: trial {best}", winner))
    if failed := list(tuning.failed):
        top = axes.get_xaxis_transform()
        axes.plot(failed, [1] * len(failed), **line_style(cross), transform=top, clip_on=False)
        key.append(KeyEntry("failed", cross))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    axes.margins(0.1, 0.15)
    _fit_scale(axes)
    _name(axes, f"trial {best}", (best, tuning.finished[best]), winner.colour, below=True)
    return Plot(figure, key)


def line_style(look: Look) -> dict[str, Any]:
    line = "none" if look.dashes is None else (0, look.dashes) if look.dashes else "solid"
    return {"color": look.colour, "ls": line, "lw": 1.3, "marker": look.marker, "ms": 3.5}


def _entry(view: View, findings: Findings, looks: Mapping[str, Look]) -> KeyEntry:
    return KeyEntry(findings.row.label, looks[findings.key], view.findings.index(findings))


def _points(findings: Findings) -> list[tuple[int, float, dict[str, float]]]:
    """The seed, the dev perplexity and the F1 by metric, of each run that has a perplexity."""
    return [
        (seed.run.seed, perplexity, seed.f1)
        for seed in findings.seeds
        if (perplexity := seed.run.record.dev.get("perplexity")) is not None
    ]


def _name(
    axes: Axes,
    text: str,
    point: tuple[float, float],
    colour: str,
    gid: str | None = None,
    *,
    below: bool = False,
) -> None:
    offset = (0, -10 if below else 5)
    style: dict[str, Any] = {"ha": "center", "size": 7.5, "color": colour, "gid": gid}
    axes.annotate(text, point, offset, textcoords="offset points", **style)


def _axes(x: str, y: str, inches: tuple[float, float] = (3.8, 2.5)) -> tuple[Figure, Axes]:
    width, height = inches
    figure = Figure(inches)
    # Fixed margins, as an automatic layout draws everything twice.
    margins = {"left": 0.7 / width, "bottom": 0.48 / height, "right": 0.97, "top": 0.96}
    axes = figure.subplots(gridspec_kw=margins)
    axes.set_xlabel(x, fontsize=9)
    axes.set_ylabel(y, fontsize=9)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(GREY)
    axes.tick_params(which="both", labelsize=8.5, color=GREY)
    axes.ticklabel_format(useOffset=False)
    axes.grid(axis="y", color="#e6e9ed")
    axes.set_axisbelow(True)
    return figure, axes


def _fit_scale(axes: Axes) -> None:
    """Use a log scale where one diverged trial or a first epoch would flatten all the rest."""
    low, high = axes.dataLim.intervaly
    if 0 < low < high / 5:
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter(LogFormatter())
        axes.yaxis.set_minor_formatter(LogFormatter(minor_thresholds=(2, 0.4)))


def _band(band: Band) -> str:
    return f"{band[0]}–{band[1]}" if band[1] else f"{band[0]}+"
