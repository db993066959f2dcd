"""`treebench reproduce`: prepare, tune, run the seeds and tabulate, with one command."""

import argparse
import logging
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from omegaconf import DictConfig

from treebench.commands import tables
from treebench.config import digest
from treebench.config.overrides import search_path
from treebench.jobs import driver, launching
from treebench.jobs.grid import Corpora
from treebench.jobs.reproduce import driving, plans
from treebench.jobs.reproduce.cells import make_cells
from treebench.jobs.reproduce.plans import Outcome, Plan
from treebench.support.errors import TreebenchError
from treebench.sweeps.execution.pool import Pool
from treebench.sweeps.search.tuning import Budget

log = logging.getLogger(__name__)

PLANS = {
    "table1": (plans.TABLE1, "Li et al. (2020) on the Penn Treebank"),
    "table2": (plans.TABLE2, "the same on Keyaki"),
    "ablations": (plans.ABLATIONS, "their three ablations"),
    "kim2019": (plans.KIM2019, "Kim, Dyer and Rush (2019) on the Penn Treebank"),
    "open": (plans.OPEN, "five open treebanks under that protocol"),
    "ceilings": (plans.CEILINGS, "how many labelled trees an unsupervised parser is worth"),
}


def main(arguments: list[str]) -> int:
    given = _options().parse_intermixed_args(arguments)
    for flag, least in ("seeds", 1), ("parallel", 1), ("trials", 0):
        if (value := getattr(given, flag)) is not None and value < least:
            raise TreebenchError(f"--{flag} must be at least {least}, not {value}")
    plan, hydra, corpora = _chosen_plan(given), _hydra_settings(given), Corpora()
    budget = Budget(
        given.trials or hydra.sweeper.trials,
        hydra.sweeper.days if given.days is None else given.days,
        hydra.sweeper.parallel,
    )
    overrides = [
        each
        for each in given.overrides
        if not launching.is_for_hydra(each) and not each.startswith("dataset=")
    ]
    cells = make_cells(plan, [*overrides, *search_path(given.config_dir)], corpora)
    if given.dry_run:
        print("\n".join(driving.describe(cells, budget, hydra.launcher.get("runs_per_gpu"))))
        return 0

    configs = [cell.config for cell in cells]
    name = f"{given.table}_{digest([str(config.folder) for config in configs])[:8]}"
    folder = launching.chosen_folder(hydra) or driver.find_sweep(
        Path(configs[0].general.runs, "sweeps", name), driving.known_folders(cells, budget)
    )
    jobs = sum(len(row.seeds) for cell in cells for row in cell.rows)
    launcher = launching.make_launcher(hydra, folder, given.parallel, configs, jobs)
    if launcher.parallel and not launching.is_slurm(hydra):
        # A trial that must wait its turn is better chosen later, with more results to go on.
        budget = replace(budget, parallel=min(budget.parallel, launcher.parallel))
    progress = driving.carry_out(cells, budget, Pool(launcher), folder, corpora)
    try:
        if progress.grid.finished:
            with _view(progress) as view:
                plan.show(Outcome(view, configs, given.format, folder))
    finally:
        _list_failures(progress)
    if progress.grid.failures or progress.faults:
        raise TreebenchError(
            f"the table is incomplete: {len(progress.grid.failures)} of "
            f"{len(progress.grid.runs)} runs"
            + f" and {len(progress.faults)} tuning runs" * bool(progress.faults)
            + " failed"
        )
    return 0


def _options() -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(
        "treebench reproduce",
        description="Make a whole table. The same command again goes on from where it stopped.",
        epilog="example: treebench reproduce table2 --models baselines,ccm,ccl",
    )
    add = options.add_argument
    add("table", choices=PLANS, help="; ".join(f"{k}: {about}" for k, (_, about) in PLANS.items()))
    add(
        "overrides",
        nargs="*",
        metavar="[NAME:]KEY=VALUE",
        help="as in treebench run; NAME is the one model or dataset that it is for, "
        "and model.KEY goes to the models that have it",
    )
    add("--models", type=_names, help="such as baselines,ccm,cpcfg; default: the table's")
    add("--datasets", type=_words, help="such as craft,icon; default: the table's")
    add("--settings", type=_names, help="such as len10_nopunct; default: the table's")
    add("--seeds", type=int, metavar="N", help="run seeds 1 to N; default: the table's")
    add(
        "--trials",
        type=int,
        metavar="N",
        help="for each tuning run; 0: no tuning; default: 100 for Li et al., else 0",
    )
    add("--days", type=float, help="for each tuning run; default: 5")
    add("--parallel", type=int, metavar="N", help="jobs in flight, trials included")
    add("--slurm", action="store_true", help="submit jobs with hydra/launcher=slurm")
    add("--dry-run", action="store_true", help="list the jobs, and start none")
    add("--format", choices=tables.FORMATS, default="markdown", type=str.lower)
    add("--config-dir", "-cd", type=Path, help="a folder of your own configs")
    return options


def _words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _names(text: str) -> list[str]:
    return _words(text.lower())


def _chosen_plan(given: argparse.Namespace) -> Plan:
    plan = PLANS[given.table][0]
    if given.format not in plan.formats:
        raise TreebenchError(f"{given.table} has only these formats: {', '.join(plan.formats)}")
    settings = given.settings or plan.settings
    if given.settings and isinstance(plan.settings, Mapping):
        settings = dict.fromkeys(plan.settings, given.settings)
    named = [each.partition("=")[2] for each in given.overrides if each.startswith("dataset=")]
    asks_to_tune = plan.tunes or given.days is not None
    return replace(
        plan,
        datasets=[*(given.datasets or ()), *_words(named[-1] if named else "")] or plan.datasets,
        settings=settings,
        models=given.models or plan.models,
        seeds=given.seeds or plan.seeds,
        tunes=asks_to_tune if given.trials is None else given.trials > 0,
    )


def _hydra_settings(given: argparse.Namespace) -> DictConfig:
    overrides = list(filter(launching.is_for_hydra, given.overrides))
    for override in overrides:
        if override.startswith(("hydra/sweeper=", "hydra.sweeper.space=")):
            raise TreebenchError(f"reproduce does not take {override}; tune with treebench run -m")
    groups = ["hydra/sweeper=bayes", *["hydra/launcher=slurm"] * given.slurm]
    return launching.hydra_settings([*groups, *overrides, *search_path(given.config_dir)])


@contextmanager
def _view(progress: driving.Progress) -> Iterator[Path]:
    """Only these runs: their folder may hold other tables, and runs on an earlier budget."""
    with tempfile.TemporaryDirectory() as view:
        for folder in *progress.grid.runs, *(each.search.folder for each in progress.tunings):
            link = Path(view, *folder.parts[-2:])
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(folder)
        yield Path(view)


def _list_failures(progress: driving.Progress) -> None:
    driver.list_failed_runs(progress.grid)
    for tuning in progress.tunings:
        driver.list_failed_trials(tuning)
    for fault in progress.faults:
        log.warning("%s", fault)
