"""`treebench run -m`: a grid of runs, or a tuning run. Hydra's sweeper plugins call these."""

import logging
import shlex
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig, OmegaConf

from treebench.config import RunConfig, digest, resolve
from treebench.config.run_config import refuse_idle_options
from treebench.jobs import driver, launching
from treebench.jobs.advice import five_seeds, print_best
from treebench.jobs.grid import Corpora, as_runs
from treebench.jobs.tunable import Tunable
from treebench.support.errors import TreebenchError
from treebench.support.files import shown
from treebench.sweeps.execution.pool import Pool
from treebench.sweeps.grid import Grid
from treebench.sweeps.search.tuning import Budget, Tuning

log = logging.getLogger(__name__)


def run_grid(loader: ConfigLoader, main: DictConfig, arguments: list[str]) -> None:
    hydra = main.hydra
    from_file = [f"{key}={value}" for key, value in (hydra.sweeper.params or {}).items()]
    by_folder: dict[Path, RunConfig] = {}
    for _, config in _expand(loader, main, [*from_file, *arguments]):
        first = by_folder.setdefault(config.folder, config)
        if config.general.out and first.named_identity() != config.named_identity():
            raise TreebenchError("out= is the folder of one run; give a grid runs= instead")
    configs = list(by_folder.values())
    runs = Path(configs[0].general.runs)
    new = runs / "sweeps" / f"grid_{digest(sorted(map(str, by_folder)))[:8]}"
    folder = launching.chosen_folder(hydra) or driver.find_sweep(new, by_folder)
    launcher = launching.make_launcher(hydra, folder, hydra.sweeper.parallel, configs, len(configs))
    with driver.driving(folder):
        grid = Grid(folder, Pool(launcher))
        needs = partial(launching.needs, runs_per_gpu=launcher.runs_per_gpu)
        grid.add(as_runs(configs, needs, Corpora()))
        log.info("%s: %d of %d runs are done", shown(folder), len(grid.finished), len(configs))
        driver.run_pool(grid.pool)
    if grid.finished:
        print(f"{len(grid.finished)} of {len(configs)} runs are finished. For their scores:")
        print(" ", shlex.join(["treebench", "tables", configs[0].general.out or shown(runs)]))
    driver.list_failed_runs(grid)
    if grid.failures:
        cure = "the same command tries them again"
        if any(config.general.force for config in configs):
            cure = "they keep any earlier result until you run them again with force=true"
        raise TreebenchError(f"{len(grid.failures)} of {len(configs)} runs failed; {cure}")


def run_tuning(loader: ConfigLoader, main: DictConfig, arguments: list[str]) -> None:
    hydra = main.hydra
    budget = Budget(hydra.sweeper.trials, hydra.sweeper.days, hydra.sweeper.parallel)
    chosen, corpora = launching.chosen_folder(hydra), Corpora()
    asked = [
        (Tunable.of(config, overrides, corpora, hydra.sweeper.space, chosen), overrides)
        for overrides, config in _expand(loader, main, arguments)
    ]
    if any(tunable.config.general.force for tunable, _ in asked):
        raise TreebenchError(
            "force=true does not apply to tuning; delete its folder to start again, "
            "or choose another with hydra.sweep.dir="
        )
    if chosen and (count := len({tunable.key for tunable, _ in asked})) > 1:
        raise TreebenchError(
            f"these are {count} tuning runs, and each needs its own folder; "
            "leave hydra.sweep.dir out"
        )
    asked = _sharing_folders(asked)
    by_folder: dict[Path, Tunable] = {}
    for tunable, _ in asked:
        by_folder.setdefault(tunable.folder, tunable)
    tunables = list(by_folder.values())
    launcher = launching.make_launcher(
        hydra,
        tunables[0].folder,
        None if launching.is_slurm(hydra) else budget.parallel,
        [tunable.config for tunable in tunables],
        (budget.trials or budget.parallel) * len(tunables),
    )
    searches = [
        each.search(launching.needs(each.config, launcher.runs_per_gpu)) for each in tunables
    ]
    pool, tunings = Pool(launcher), {}
    with ExitStack() as locks:
        for tunable, search in zip(tunables, searches, strict=True):
            locks.enter_context(driver.driving(tunable.folder))
            log.info("%s: tuning %s", shown(tunable.folder), ", ".join(tunable.space.dimensions))
            tunings[tunable.folder] = Tuning(search, budget, pool, tunable.write_best)
        driver.run_pool(pool)
    for folder, tuning in tunings.items():
        driver.list_failed_trials(tuning)
        commands = [
            five_seeds(each, typed, hydra) for each, typed in asked if each.folder == folder
        ]
        print_best(tuning, commands)
    for folder, tuning in tunings.items():
        if tuning.fault:
            raise TreebenchError(f"{folder}: {tuning.fault}")


def _sharing_folders(asked: list[tuple[Tunable, list[str]]]) -> list[tuple[Tunable, list[str]]]:
    """Give new tuning runs that differ only in decoding the folder of the first of them."""
    new: dict[str, Path] = {}
    return [
        (tunable, overrides)
        if tunable.is_stored
        else (
            replace(tunable, chosen_folder=new.setdefault(tunable.key, tunable.folder)),
            overrides,
        )
        for tunable, overrides in asked
    ]


def _expand(
    loader: ConfigLoader, main: DictConfig, arguments: list[str]
) -> list[tuple[list[str], RunConfig]]:
    """Each combination's overrides and config. A wrong one is refused before any is submitted."""
    parsed = OverridesParser.create(config_loader=loader).parse_overrides(arguments)
    [combinations] = BasicSweeper.split_arguments(parsed, None)
    if not combinations:
        raise TreebenchError("the sweep is empty: one of its ranges or patterns has no values")
    expanded = []
    for overrides in combinations:
        composed = loader.load_sweep_config(main, overrides)
        _check_same_hydra(main.hydra, composed.hydra, overrides)
        config = resolve(composed, composed.hydra)
        if config.parser_class:
            config.build_parser()
        expanded.append((overrides, config))
    refuse_idle_options([config for _, config in expanded])
    return expanded


def _check_same_hydra(sweep: DictConfig, run: DictConfig, overrides: list[str]) -> None:
    """Refuse a swept file that sets the launcher or sweeper, which Hydra has already chosen."""
    for part in "launcher", "sweeper":
        if OmegaConf.to_container(sweep[part]) != OmegaConf.to_container(run[part]):
            name = run.runtime.choices[f"hydra/{part}"]
            is_named = name != sweep.runtime.choices[f"hydra/{part}"]
            setting = f"hydra/{part}={name}" if is_named else f"keys of hydra.{part}"
            raise TreebenchError(
                f"a swept config of `{shlex.join(overrides)}` sets {setting}, which cannot take "
                f"effect there, as a sweep has one {part}; give that on the command line"
            )
