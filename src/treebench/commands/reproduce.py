"""`treebench reproduce`: prepare, tune, run the seeds and tabulate, with one command."""

import argparse
import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from omegaconf import DictConfig

from treebench.commands.shared.options import add_config_dir, whole_number
from treebench.commands.shared.showing import FORMATS, show_tables, show_worth
from treebench.config import digest
from treebench.config.overrides import last_value, search_path
from treebench.eval.results.systems import read_runs
from treebench.eval.tables.choice import Choice
from treebench.eval.tables.layout import lay_out
from treebench.jobs import driver, launching
from treebench.jobs.grid import Corpora
from treebench.jobs.reproduce import driving, estimate, plans
from treebench.jobs.reproduce.cells import make_cells
from treebench.jobs.reproduce.plans import Plan
from treebench.support.cores import usable_cores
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
        jobs = driving.count_jobs(cells, budget)
        has_gpu = launching.is_slurm(hydra) or not any(each.wants_gpu for each in jobs)
        cause = None if has_gpu else _why_no_gpu()
        print("", *estimate.totals(jobs, given.parallel or usable_cores(), cause), sep="\n")
        return 0

    configs = [cell.config for cell in cells]
    name = f"{given.table}_{digest([str(config.folder) for config in configs])[:8]}"
    folder = launching.chosen_folder(hydra) or driver.find_sweep(
        Path(configs[0].general.runs, "sweeps", name), driving.known_folders(cells, budget)
    )
    runs = sum(len(row.seeds) for cell in cells for row in cell.rows)
    launcher = launching.make_launcher(hydra, folder, given.parallel, configs, runs)
    if launcher.parallel and not launching.is_slurm(hydra):
        # A trial that must wait its turn is better chosen later, with more results to go on.
        budget = replace(budget, parallel=min(budget.parallel, launcher.parallel))
    progress = driving.carry_out(cells, budget, Pool(launcher), folder, corpora)
    try:
        if progress.grid.finished:
            _show(plan, progress, configs[0].general.runs, given.format, folder)
    finally:
        _list_failures(progress)
    if progress.grid.failures or progress.faults:
        failed = f"{len(progress.grid.failures)} of {len(progress.grid.runs)} runs"
        tunings = f" and {len(progress.faults)} tuning runs" if progress.faults else ""
        raise TreebenchError(f"the table is incomplete: {failed}{tunings} failed")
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
    add(
        "--seeds",
        type=whole_number("--seeds", 1),
        metavar="N",
        help="run seeds 1 to N; default: the table's",
    )
    add(
        "--trials",
        type=whole_number("--trials", 0),
        metavar="N",
        help="for each tuning run; 0: no tuning; default: 100 for Li et al., else 0",
    )
    add("--days", type=float, help="for each tuning run; default: 5")
    add(
        "--parallel",
        type=whole_number("--parallel", 1),
        metavar="N",
        help="jobs in flight, trials included",
    )
    add("--slurm", action="store_true", help="submit jobs with hydra/launcher=slurm")
    add("--dry-run", action="store_true", help="list the jobs and estimate their hours")
    add("--format", choices=FORMATS, default="markdown", type=str.lower)
    add_config_dir(options)
    return options


def _words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _names(text: str) -> list[str]:
    return _words(text.lower())


def _chosen_plan(given: argparse.Namespace) -> Plan:
    plan = PLANS[given.table][0]
    if plan.layout == "worth" and given.format == "tsv":
        raise TreebenchError(f"{given.table} has only these formats: markdown, latex")
    settings = given.settings or plan.settings
    if given.settings and isinstance(plan.settings, Mapping):
        settings = dict.fromkeys(plan.settings, given.settings)
    named = last_value(given.overrides, "dataset") or ""
    asks_to_tune = plan.tunes or given.days is not None
    return replace(
        plan,
        datasets=[*(given.datasets or ()), *_words(named)] or plan.datasets,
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
    groups = ["hydra/sweeper=bayes", *(["hydra/launcher=slurm"] if given.slurm else [])]
    return launching.hydra_settings([*groups, *overrides, *search_path(given.config_dir)])


def _why_no_gpu() -> str | None:
    import torch  # It is slow to import, and a table of counting models has no need of it.

    return None if torch.cuda.is_available() else f"torch {torch.__version__} finds none here"


def _show(plan: Plan, progress: driving.Progress, runs: str, form: str, sweep: Path) -> None:
    if plan.layout == "worth":
        # All the user's runs count, as any unsupervised one on the same test set has a worth.
        found = read_runs(Path(runs))
        show_worth(found, lay_out(found), form, figures=sweep)
        return
    # Only this plan's runs count: their folder may hold other tables, and earlier budgets.
    own = [*progress.grid.finished, *progress.grid.failures]
    own += [tuning.search.folder for tuning in progress.tunings]
    found = read_runs(Path(runs), only=[folder for folder in own if folder.is_dir()])
    tables = lay_out(found)
    choice = Choice([], [], any(table.paper for table in tables))
    show_tables(found, tables, choice, form, is_by_dataset=plan.layout == "by_dataset")


def _list_failures(progress: driving.Progress) -> None:
    driver.list_failed_runs(progress.grid)
    for tuning in progress.tunings:
        driver.list_failed_trials(tuning)
    for fault in progress.faults:
        log.warning("%s", fault)
