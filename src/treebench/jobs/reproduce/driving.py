"""Running the cells of a plan, or only saying what would be run."""

import math
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from treebench.config import RunConfig
from treebench.config.overrides import last_value
from treebench.jobs import driver, launching
from treebench.jobs.grid import Corpora, as_runs
from treebench.jobs.reproduce.cells import Cell
from treebench.jobs.reproduce.estimate import Jobs, run_seconds
from treebench.jobs.tunable import Tunable
from treebench.store.record import is_finished
from treebench.support.errors import DamagedFile
from treebench.support.files import shown
from treebench.sweeps.execution.pool import Pool
from treebench.sweeps.grid import Grid
from treebench.sweeps.search.journal import read_journal
from treebench.sweeps.search.tuning import Budget, Tuning


@dataclass
class Progress:
    grid: Grid
    tunings: list[Tuning] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    """Why a tuning run has no result, and so its cell no runs."""


def describe(cells: Sequence[Cell], budget: Budget, runs_per_gpu: int | None) -> list[str]:
    """A line for each run and for each tuning run. Nothing is written."""
    width = max(len(cell.config.model_name) for cell in cells)
    lines = []
    for cell in cells:
        config = cell.config
        needs = launching.needs(config, runs_per_gpu, fill_gpu=True)
        share = f"1/{needs.runs_per_gpu} " if needs.runs_per_gpu > 1 else ""
        device = f"{share}GPU" if needs.gpu else "CPU"
        what = f"{config.model_name:{width}}  {config.setting.name:15}{device:>7}"
        is_known = True
        if cell.tunable:
            is_known, state = _tuning_state(cell.tunable, budget)
            lines.append(f"tune  {what}  {state}  {shown(cell.tunable.folder)}")
        for run in cell.runs(tuned=is_known):
            state = "finished" if _is_done(run) else "to do"
            rest = f"{state:8}  {shown(run.folder)}" if is_known else "after tuning"
            lines.append(f"run   {what}  seed {run.general.seed}  {rest}")
    return lines


def count_jobs(cells: Sequence[Cell], budget: Budget) -> list[Jobs]:
    """How many runs and trials there are, how many are done, and what the rest would cost."""
    counted = []
    for cell in cells:
        model = last_value(cell.rows[0].overrides, "model") or cell.config.model_name
        gpu = launching.needs_gpu(cell.config)
        is_known = not cell.tunable or _tuning_state(cell.tunable, budget)[0]
        if cell.tunable:
            counted.append(_trials(cell.tunable, budget, model, cell.config, is_over=is_known))
        for row in cell.rows:
            runs = replace(cell, rows=[row]).runs(tuned=is_known)
            done = sum(is_known and _is_done(run) for run in runs)
            each = run_seconds(model, runs) if done < len(runs) else 0
            counted.append(Jobs(model, len(runs), done, gpu, each and each * (len(runs) - done)))
    return counted


def _is_done(run: RunConfig) -> bool:
    return is_finished(run.folder) and not run.general.force


def _trials(
    tunable: Tunable, budget: Budget, model: str, config: RunConfig, *, is_over: bool
) -> Jobs:
    """A trial costs as much as a run, and there are as many as the budget has time for."""
    done = 0
    with suppress(DamagedFile):
        done = sum(trial.status != "open" for trial in read_journal(tunable.folder))
    each = 0 if is_over else run_seconds(model, [config])
    most = [budget.trials] if budget.trials else []
    if budget.days and each:
        most.append(budget.parallel * math.ceil(24 * 3600 * budget.days / each))
    left = 0 if is_over else max(1, min(most, default=0) - done)
    return Jobs(model, done + left, done, launching.needs_gpu(config), each and each * left)


def known_folders(cells: Sequence[Cell], budget: Budget) -> list[Path]:
    """The folders of the runs that do not wait for tuning."""
    known = [cell for cell in cells if not cell.tunable or _tuning_state(cell.tunable, budget)[0]]
    return [run.folder for cell in known for run in cell.runs(tuned=True)]


def _tuning_state(tunable: Tunable, budget: Budget) -> tuple[bool, str]:
    """Whether the tuning run is over, and the same in words."""
    try:
        trials = read_journal(tunable.folder)
    except DamagedFile:
        return False, "its journal is damaged"
    ended = [trial for trial in trials if trial.status != "open"]
    is_over = ended == trials and budget.is_spent(ended) and tunable.best.exists()
    return is_over, "finished" if is_over else f"{len(ended)} trials done; {budget}"


def carry_out(
    cells: Sequence[Cell], budget: Budget, pool: Pool, folder: Path, corpora: Corpora
) -> Progress:
    """All cells share one pool, and a cell's seeds start as soon as its own tuning ends."""
    progress = Progress(Grid(folder, pool))
    needs = partial(launching.needs, runs_per_gpu=pool.launcher.runs_per_gpu, fill_gpu=True)

    def start(cell: Cell) -> None:
        progress.grid.add(as_runs(cell.runs(tuned=True), needs, corpora))

    def on_change(cell: Cell, tunable: Tunable, tuning: Tuning) -> None:
        tunable.write_best(tuning)
        if tuning.is_over and tuning.fault:
            progress.faults.append(f"{tunable.folder}: {tuning.fault}")
        elif tuning.is_over:
            start(cell)

    for cell in cells:
        corpora.digest(cell.config)
    with ExitStack() as locks:
        locks.enter_context(driver.driving(folder))
        for cell in cells:
            if not (tunable := cell.tunable):
                start(cell)
                continue
            locks.enter_context(driver.driving(tunable.folder))
            search, callback = tunable.search(needs(cell.config)), partial(on_change, cell, tunable)
            try:
                progress.tunings.append(Tuning(search, budget, pool, callback))
            except DamagedFile as error:
                progress.faults.append(str(error))
        driver.run_pool(pool)
    return progress
