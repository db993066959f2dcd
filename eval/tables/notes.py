"""The words under a table: what its marks mean, and how each cell came about."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from treebench.eval.results.stored_run import Attempt
from treebench.eval.results.systems import RunsFolder, System
from treebench.eval.tables.layout import Row, Table, option
from treebench.eval.tables.measures import Cell, Measure
from treebench.eval.tables.sheet import MISSING, Section, extent
from treebench.store.config_file import text_without_paths
from treebench.store.run_folder import read_failure

CUT = "†"
UNFINISHED = "‡"


def marks(systems: Iterable[System], has_unfinished: bool) -> str:
    """What stands after a number of seeds."""
    is_cut = any(run.cut_by for system in systems for run in system.runs)
    return (CUT if is_cut else "") + (UNFINISHED if has_unfinished else "")


def legend(rows: Sequence[Row], measures: Sequence[Measure], sections: Sequence[Section]) -> str:
    systems = [system for row in rows for system in row.systems.values()]
    lines = [line for section in sections for line in section.lines if line.kind == "runs"]
    cells = [cell for line in lines for cell in line.cells if isinstance(cell, Cell)]
    apart = " or ".join(sorted({row.kind for row in rows if row.heading}))
    aside = f"upper bound and {apart} parsers" if apart else "upper bound"
    parts = [f"Unlabelled F1 in percent. The best of each column, {aside} aside, is bold."]
    if any(len(system.runs) > 1 for system in systems):
        parts.append("Mean ± sample standard deviation over seeds.")
    if any(cell.postprocessed for cell in cells):
        parts.append("In parentheses: after punctuation is post-processed.")
        parts.append("Raw and post-processed scores are ranked apart.")
    parts += dict.fromkeys(measure.legend for measure in measures if measure.legend)
    if Cell() in cells:
        parts.append(f"{MISSING} No finished run has this figure.")
    if marks(systems, has_unfinished=False):
        parts.append(f"{CUT} A budget cut training short.")
    if any(row.unfinished for row in rows):
        parts.append(f"{UNFINISHED} Unfinished runs are not counted.")
    return " ".join(parts)


def notes(
    table: Table, measures: Sequence[Measure], found: RunsFolder, place: str | None = None
) -> Iterator[str]:
    """Budgets, vectors, tuned options, unfinished runs and signatures.

    A cell is named by its row and its column's heading, or by `place` instead of that heading.
    """
    for row in table.rows:
        if row.name and row.options:
            yield f"{row.name} is {row.description}."
        for column in table.columns:
            facts = list(_facts(row.systems[column], measures)) if column in row.systems else []
            facts += [_why_unfinished(attempt, found) for attempt in row.unfinished.get(column, [])]
            if facts:
                yield f"{row.label}, {place or column.heading}: {'; '.join(facts)}."
    for column in table.columns:
        if column.signature:
            yield f"Signature{f' of {place}' if place else ''}: {column.signature}"


def _facts(system: System, measures: Sequence[Measure]) -> Iterator[str]:
    run, record = system.first, system.first.record
    if record.uses_seed:
        yield _seeds(system.runs)
    if cut := [each for each in system.runs if each.cut_by]:
        limits = sorted({f"trainer.{each.cut_by}" for each in cut})
        budget = " and ".join(option(key, record.variant.get(key)) for key in limits)
        share = f"{len(cut)} of them" if len(cut) < len(system.runs) else "training"
        yield f"{budget} cut {share} short at epoch {extent(each.epochs for each in cut)}"
    elif record.uses_seed and any(each.epochs for each in system.runs) and not record.imported:
        yield f"training ended at epoch {extent(each.epochs for each in system.runs)}"
    if origin := record.trained_on:
        yield f"trained on {origin.dataset}, {origin.setting}, {origin.protocol} protocol"
    if run.vectors:
        name, digest = run.vectors
        yield option("vectors", name) + (f" (digest {digest[:12]})" if digest else "")
    if tuned := [option(key, value) for key, value in run.config.items() if key in system.tuned]:
        yield f"tuned to {', '.join(tuned)}"
    by_version = defaultdict(list)
    for each in system.runs:
        by_version[each.record.versions.get("treebench")].append(each)
    if len(by_version) > 1:
        yield " and ".join(f"treebench {v} made {_seeds(runs)}" for v, runs in by_version.items())
    if len(system.runs) > 1 and any(
        m.needs_trees and not any(m.cell(system, "all")) for m in measures
    ):
        yield "self-F1 needs each seed's trees, which are not here"
    for each in system.runs:
        if missing := [measure.name for measure in measures if each.lacks(measure.name)]:
            yield f"seed {each.seed} did not record {' or '.join(missing)}, and lacks its trees"


def _seeds(runs: Sequence[Attempt]) -> str:
    return f"{'seeds' if len(runs) > 1 else 'seed'} {', '.join(str(run.seed) for run in runs)}"


def _why_unfinished(attempt: Attempt, found: RunsFolder) -> str:
    run = f"seed {attempt.seed} ({found.name(attempt.folder)})"
    failure = read_failure(attempt.folder)
    return f"{run} failed: {text_without_paths(failure)}" if failure else f"{run} is unfinished"
