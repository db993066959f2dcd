"""Putting the page together, from `templates/`, `styles/` and `scripts/`."""

import shlex
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from treebench.eval.figures import pens
from treebench.eval.figures.export import house_style
from treebench.eval.figures.stamp import BLANK_STAMP
from treebench.eval.metrics import METRICS
from treebench.eval.report import grids, plots
from treebench.eval.report.analysis import SIDES
from treebench.eval.report.contents import Contents, file_names
from treebench.eval.report.inline import Inliner
from treebench.eval.report.views import Seed, View
from treebench.eval.results.published import paper_of
from treebench.eval.results.stored_run import PARTS
from treebench.eval.results.systems import RunsFolder
from treebench.eval.tables.by_setting import by_setting
from treebench.eval.tables.choice import Choice
from treebench.eval.tables.layout import Table
from treebench.eval.tables.sheet import MISSING, Sheet

_HERE = Path(__file__).parent
_SUPERVISED_METRICS = ("labelled", "dependencies")


@house_style()
def render(contents: Contents, metric: str | None) -> str:
    """`metric` is the one that the page opens with, if not each protocol's own."""
    found, tables = contents.found, contents.tables
    runs = [run for t in tables for row in t.rows for s in row.systems.values() for run in s.runs]
    seeds = [seed for view in contents.shown for each in view.findings for seed in each.seeds]
    # Views with and without post-processing share their gold trees, and some runs their trees.
    trees = [*(view.gold.packed for view in contents.shown), *(seed.packed for seed in seeds)]
    packs = {packed: f"pack-{number}" for number, packed in enumerate(dict.fromkeys(trees))}
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"sort_keys": False}
    return templates.get_template("page.html.jinja").render(
        contents=contents,
        found=found,
        views=list(contents.shown),
        counted=len(runs),
        treeless=len(runs) - len({seed.run.folder for seed in seeds}),
        sheets=[_sheet(table, found) for table in tables],
        packs=packs,
        data={
            "views": [_index(contents, view, metric, packs) for view in contents.shown],
            "metrics": list(METRICS),
            "marks": {name: pen._asdict() for name, pen in pens.MARKS.items()},
            "colours": {"ink": pens.INK, "soft": pens.SOFT, "faint": pens.FAINT},
        },
        plots=plots,
        grids=grids,
        inline=Inliner(),
        file_name=lambda text: file_names([text])[0],
        styles=_joined((_HERE / "styles").glob("*.css")),
        scripts=_joined((_HERE / "scripts").glob("*.js")),
        METRICS=METRICS,
        MISSING=MISSING,
        SIDES=SIDES,
        STAMP=BLANK_STAMP,
    )


def _joined(paths: Iterable[Path]) -> Markup:
    return Markup("\n".join(path.read_text(encoding="utf-8") for path in sorted(paths)))


def _sheet(table: Table, found: RunsFolder) -> Sheet:
    """The metrics of the protocol's paper, then all the others: a page can scroll."""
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
    """What the scripts know of a view."""

    def arguments(seed: Seed) -> str:
        folder = f"./{seed.run.folder.relative_to(contents.found.root)}"
        return shlex.join([f"{folder}/{PARTS[view.part]}", "--gold", folder])

    runs = [
        {
            "key": each.key + f":seed={seed.run.seed}" * seed.run.record.uses_seed,
            "label": each.row.label + f", seed {seed.run.seed}" * seed.run.record.uses_seed,
            "pack": packs[seed.packed],
            "drawArguments": arguments(seed),
        }
        for each in view.findings
        for seed in each.seeds
    ]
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
