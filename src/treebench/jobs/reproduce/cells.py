"""From a plan and the user's choices to checked configs."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from treebench.config import RunConfig, compose
from treebench.config.models import shipped_class, shipped_models
from treebench.config.overrides import quote
from treebench.config.run_config import refuse_idle_options
from treebench.jobs.grid import Corpora
from treebench.jobs.reproduce.plans import Plan
from treebench.jobs.tunable import Tunable, objective, shipped_space
from treebench.jobs.work import with_options
from treebench.support.errors import TreebenchError

log = logging.getLogger(__name__)

_INSTEAD = {
    "model": "use --models",
    "setting": "use --settings",
    "data": "use dataset= and --settings",
    "seed": "use --seeds",
    "out": "use runs=",
    "tuned": "it tunes by itself",
    "limit_eval": "such runs never enter a table",
}


@dataclass(frozen=True)
class Row:
    overrides: list[str]
    untuned: RunConfig
    seeds: range


@dataclass(frozen=True)
class Cell:
    """One model on one dataset in one setting: perhaps tuned, and then run with each seed."""

    config: RunConfig
    tunable: Tunable | None
    rows: list[Row]
    """The rows that the model fills in this setting, all of which share its tuning."""

    def runs(self, tuned: bool) -> list[RunConfig]:
        runs = []
        for row in self.rows:
            values, decoding = row.untuned.values, {}
            if tuned and self.tunable:
                # best.yaml may have the decoding options of another command.
                decoding = {key: values["model"][key] for key in self.tunable.decoding}
                values = compose([*row.overrides, f"tuned={quote(str(self.tunable.best))}"]).values
            runs += [with_options(values, decoding, seed=seed) for seed in row.seeds]
        return runs


def make_cells(plan: Plan, overrides: Sequence[str], corpora: Corpora) -> list[Cell]:
    """Check every config. The data is read only if the plan's rows depend on it."""
    models = _models(plan)
    cells = []
    for (dataset, model), own in _share_out(plan, overrides, models).items():
        settings = plan.settings[model] if isinstance(plan.settings, Mapping) else plan.settings
        for setting in dict.fromkeys(settings):
            chosen = [f"model={model}", f"setting={setting}", f"dataset={dataset}", *own]
            config = compose(chosen)
            rows = [
                _row([*chosen, *more], compose([*chosen, *more]) if more else config, plan.seeds)
                for more in plan.rows(config, corpora)
            ]
            is_tuned = plan.tunes and objective(config) and _has_space(config)
            cells.append(
                Cell(config, Tunable.of(config, chosen, corpora) if is_tuned else None, rows)
            )
    refuse_idle_options([cell.config for cell in cells])
    return cells


def _models(plan: Plan) -> list[str]:
    groups = {"baselines": plan.baselines}
    named = [each for name in plan.models for each in groups.get(name, [name])]
    models = list(dict.fromkeys(named or _unsupervised_models()))
    if isinstance(plan.settings, Mapping):
        for model in set(models) - plan.settings.keys():
            raise TreebenchError(
                f"{model} has no ablation; choose from: {', '.join(plan.settings)}"
            )
    return models


def _unsupervised_models() -> list[str]:
    classes = {name: shipped_class(name) for name in shipped_models()}
    return [name for name, kind in classes.items() if not kind or kind.model_kind != "supervised"]


def _row(overrides: list[str], config: RunConfig, seeds: int) -> Row:
    if config.parser_class:
        config.build_parser()
    return Row(overrides, config, range(1, 1 + (seeds if config.uses_seed else 1)))


def _has_space(config: RunConfig) -> bool:
    if not (found := shipped_space(config).exists()):
        log.info("%s has no search space, so it is not tuned", config.model_name)
    return found


def _share_out(
    plan: Plan, overrides: Sequence[str], models: Sequence[str]
) -> dict[tuple[str, str], list[str]]:
    """The overrides for each dataset and model.

    `model.KEY=…` goes to the models that have the key, and `NAME:KEY=…` to one model or dataset.
    """
    search_path = [each for each in overrides if each.startswith("hydra.searchpath=")]
    options = {model: compose([f"model={model}", *search_path]).values["model"] for model in models}
    datasets = list(dict.fromkeys(plan.datasets))
    shared: dict[tuple[str, str], list[str]] = {pair: [] for pair in product(datasets, models)}
    for override in [*plan.overrides, *overrides]:
        scope, _, key = override.partition("=")[0].rpartition(":")
        if key in _INSTEAD:
            raise TreebenchError(f"reproduce does not take {key}=; {_INSTEAD[key]}")
        if key in ("dataset.root", "dataset.name") and len(datasets) > 1 and not scope:
            raise TreebenchError(f"say which dataset {key} is for, as in {datasets[0]}:{override}")
        takers = [
            (dataset, model)
            for dataset, model in shared
            if scope in ("", dataset, model)
            and (not key.startswith("model.") or key.split(".")[1] in options[model])
        ]
        if not takers and override in overrides:
            nor = f"; nor these datasets: {', '.join(datasets)}" if scope else ""
            raise TreebenchError(f"{override} fits none of these models: {', '.join(models)}{nor}")
        for taker in takers:
            shared[taker].append(override.removeprefix(f"{scope}:"))
    return shared
