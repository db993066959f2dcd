"""The report's plots as files for a paper, each with its key."""

import logging
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from matplotlib.lines import Line2D

from treebench.eval.figures.export import NoFont, export, house_style
from treebench.eval.figures.stamp import check_replaceable, write_stamped
from treebench.eval.report import grids, plots
from treebench.eval.report.contents import Contents, Track, file_names
from treebench.eval.report.plots import Plot
from treebench.eval.report.views import View

log = logging.getLogger(__name__)

KINDS = ("svg", "pdf")

Recipe = tuple[str, Callable[[], Plot]]
"""The name of a plot's file, and how to make the plot."""


@house_style()
def write_figures(contents: Contents, folder: Path, metric: str | None, track: Track) -> int:
    """Write each plot, and return how many there are. If one file is the user's, write none."""
    recipes = list(_recipes(contents, metric))
    for name, _ in recipes:
        for kind in KINDS:
            check_replaceable(folder / f"{name}.{kind}")
    failures = []
    for name, make in track(recipes, "drawing figures"):
        figure = _with_key(make()).figure
        for kind in KINDS:
            try:
                write_stamped(folder / f"{name}.{kind}", export(figure, kind, tight=True))
            except NoFont as error:
                failures.append(f"{folder / name}.{kind}: {error}")
    if failures:
        raise NoFont(f"{failures[0]}. Every SVG was written, and {len(failures)} PDFs were not")
    return len(recipes)


def _recipes(contents: Contents, metric: str | None) -> Iterator[Recipe]:
    for view, prefix in contents.names.items():
        if (shown := len(contents.shown[view])) < len(view.findings):
            note = "%s: the figures have the baselines and best models, %d of %d rows; see --rows"
            log.info(note, view.title, shown, len(view.findings))
        for name, make in _analysis(contents, view, metric or view.metric):
            yield f"{prefix}_{name}", make
        for name, make in _training(contents, view, metric or view.metric):
            yield f"{prefix}_{name}", make
    names = file_names(tuning.name for tuning in contents.tunings)
    for name, tuning in zip(names, contents.tunings, strict=True):
        if tuning.best is not None:
            yield f"trials_{name}", partial(plots.trials, tuning, tuning.best)


def _analysis(contents: Contents, view: View, metric: str) -> Iterator[Recipe]:
    findings = contents.shown[view]
    rows = [view.findings.index(each) for each in findings]
    names = [each.row.label for each in findings]
    yield f"length_{metric}", partial(plots.by_length, view, findings, metric, contents.looks)
    sides = [view.gold.sides, *(each.sides for each in findings)]
    yield "branching", partial(grids.branching, ["Gold", *names], sides)
    for what, recalls in ("label", view.by_label), ("width", view.by_width):
        if headings := list(map(str, recalls.gold)):
            percent = [recalls.percent[row] for row in rows]
            meaning = f"recall of gold constituents by {what}, in percent"
            yield f"recall_{what}", partial(grids.heat, names, headings, percent, meaning)
    if sum(len(each.seeds) for each in findings) > 1:
        numbers = [str(number) for number in range(1, len(rows) + 1)]
        numbered = [f"{name} ({number})" for number, name in zip(numbers, names, strict=True)]
        between = [[view.agreement[row][other] for other in rows] for row in rows]
        meaning = "F1 between models; on the diagonal, between seeds"
        yield "agreement", partial(grids.heat, numbered, numbers, between, meaning)


def _training(contents: Contents, view: View, metric: str) -> Iterator[Recipe]:
    findings = contents.shown[view]
    for name, each in zip(file_names(each.key for each in findings), findings, strict=True):
        # Post-processing changes nothing in training.
        if each.curves and view.part == each.seeds[0].run.main_part:
            yield f"learning_{name}", _titled(partial(plots.learning, each.curves), each.row.label)
    models = plots.language_models(findings)
    for name, rows in zip(file_names(rows[0].row.model for rows in models), models, strict=True):
        make = partial(plots.against_f1, view, rows, metric, contents.looks)
        yield f"perplexity_{name}_{metric}", make


def _titled(make: Callable[[], Plot], title: str) -> Callable[[], Plot]:
    def titled() -> Plot:
        plot = make()
        plot.figure.axes[0].set_title(title, size=9)
        return plot

    return titled


def _with_key(plot: Plot) -> Plot:
    """Put the key under the plot, in as many columns as the plot's width has room for."""
    if plot.key:
        labels = [entry.label for entry in plot.key]
        inches = 0.6 + 0.062 * max(map(len, labels))
        axes = plot.figure.axes[0]
        bottom = (axes.get_tightbbox() or axes.bbox).y0 / plot.figure.bbox.height
        legend = plot.figure.legend(
            [Line2D([], [], **plots.line_style(entry.look)) for entry in plot.key],
            ["label"] * len(labels),
            loc="upper center",
            bbox_to_anchor=(sum(axes.get_position().intervalx) / 2, bottom),
            ncols=max(1, int(plot.figure.get_figwidth() / inches)),
            fontsize=8,
            frameon=False,
            handlelength=2.6,
            columnspacing=1.2,
        )
        # Matplotlib would drop a label that begins with `_`.
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set_text(label)
    return plot
