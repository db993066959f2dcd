"""The report on a folder of runs, as one HTML page."""

import shlex
from dataclasses import replace
from typing import Any

from treebench.eval.figures import pens
from treebench.eval.figures.export import house_style
from treebench.eval.metrics import METRICS
from treebench.eval.report import grids, plots
from treebench.eval.report.analysis import SIDES
from treebench.eval.report.contents import Contents, file_names
from treebench.eval.report.inline import Inliner
from treebench.eval.report.rendering import render_page
from treebench.eval.report.views import Seed, View
from treebench.eval.results.published import paper_of
from treebench.eval.results.systems import RunsFolder
from treebench.eval.tables.by_setting import by_setting
from treebench.eval.tables.choice import Choice
from treebench.eval.tables.layout import Table
from treebench.eval.tables.sheet import MISSING, Sheet
from treebench.store.run_folder import PARTS

_SUPERVISED_METRICS = ("labelled", "dependencies")


@house_style()
def render(contents: Contents, metric: str | None) -> str:
    """The page, which opens on its largest view, with `metric` or else the protocol's own."""
    found, tables = contents.found, contents.tables
    runs = [run for t in tables for row in t.rows for s in row.systems.values() for run in s.runs]
    seeds = [seed for view in contents.shown for each in view.findings for seed in each.seeds]
    # Views with and without post-processing share their gold trees, so each is packed once.
    trees = [*(view.gold.packed for view in contents.shown), *(seed.packed for seed in seeds)]
    packs = {packed: f"pack-{number}" for number, packed in enumerate(dict.fromkeys(trees))}
    views = list(contents.shown)
    sizes = [len(view.findings) for view in views]
    return render_page(
        "report",
        pens.MARKS,
        {
            "views": [_index(contents, view, metric, packs) for view in views],
            "opening": sizes.index(max(sizes)) if views else None,
            "metrics": list(METRICS),
        },
        contents=contents,
        found=found,
        views=views,
        counted=len(runs),
        treeless=len(runs) - len({seed.run.folder for seed in seeds}),
        sheets=[_sheet(table, found) for table in tables],
        packs=packs,
        plots=plots,
        grids=grids,
        inline=Inliner(),
        file_name=lambda text: file_names([text])[0],
        METRICS=METRICS,
        MISSING=MISSING,
        SIDES=SIDES,
    )


def _sheet(table: Table, found: RunsFolder) -> Sheet:
    """A table with every metric, since a page can scroll. The paper's metrics come first."""
    results = [system.first.record.test for row in table.rows for system in row.systems.values()]
    more = [name for name in _SUPERVISED_METRICS if any(getattr(each, name) for each in results)]
    metrics = list(dict.fromkeys([*paper_of(table.protocol).metrics, *METRICS, *more]))
    # A setting of the paper's that has no run would only push the others out of sight.
    used = {column for row in table.rows for column in (*row.systems, *row.unfinished)}
    columns = [column for column in table.columns if column in used] or table.columns
    return by_setting(replace(table, columns=columns), Choice(metrics, paper=True), found)


def _index(
    contents: Contents, view: View, metric: str | None, packs: dict[str, str]
) -> dict[str, Any]:
    """The facts about a view that the page's scripts need."""

    def arguments(seed: Seed) -> str:
        folder = f"./{seed.run.folder.relative_to(contents.found.root)}"
        return shlex.join([f"{folder}/{PARTS[view.part]}", "--gold", folder])

    runs = []
    for each in view.findings:
        for seed in each.seeds:
            key, label = each.key, each.row.label
            if seed.run.record.uses_seed:
                key, label = f"{key}:seed={seed.run.seed}", f"{label}, seed {seed.run.seed}"
            runs.append(
                {
                    "key": key,
                    "label": label,
                    "fileName": file_names([key])[0],
                    "pack": packs[seed.packed],
                    "drawArguments": arguments(seed),
                }
            )
    return {
        "key": contents.names[view],
        "title": view.title,
        "metric": metric or view.metric,
        "gold": packs[view.gold.packed],
        "hasForms": view.gold.has_forms,
        "rows": [each.key for each in view.findings],
        "usualRows": [each.key for each in contents.shown[view]],
        "runs": runs,
    }
