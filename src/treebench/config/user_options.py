"""Which of a model's options the user has set, and how tuned options give way to those."""

import logging
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from hydra.core.global_hydra import GlobalHydra
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from treebench.config.models import shipped_options
from treebench.config.overrides import CONF, own_folders, typed_options
from treebench.store.formats import read_yaml
from treebench.support.errors import TreebenchError

log = logging.getLogger(__name__)


def overridden_options(hydra: DictConfig) -> dict[str, Any]:
    """The options that the user typed or wrote in a config file, each with its default.

    A user's file that gives a model its name or its class defines that model, so it holds
    defaults. But if the name is a built-in model's, the values that differ from ours are set.
    """
    defaults: dict[str, Any] = {}
    chosen = typed_options(hydra.overrides.task)
    for options, is_users in _model_options_by_file(hydra):
        if is_users and not {"name", "_target_"} & options.keys():
            chosen |= options.keys()
            continue
        shipped = shipped_options(str(options.get("name"))) if is_users else {}
        chosen |= {key for key, value in options.items() if shipped.get(key, value) != value}
        defaults |= options
    return {key: defaults.get(key) for key in sorted(chosen - {"name", "_target_"})}


def _model_options_by_file(hydra: DictConfig) -> Iterator[tuple[dict[str, Any], bool]]:
    """What each composed file says under `model`, and whether the file is the user's."""
    overrides = [*hydra.overrides.task, *hydra.overrides.hydra]
    if not (folders := own_folders(overrides)):
        yield shipped_options(hydra.runtime.choices.model), False
        return
    loader = GlobalHydra.instance().config_loader()
    # Hydra's own keys may be sweeps, which a single run's overrides must not be.
    choices = [each for each in overrides if not each.startswith(("hydra/", "hydra.sweep"))]
    for entry in loader.compute_defaults_list(hydra.job.config_name, choices, RunMode.RUN).defaults:
        name = f"{entry.config_path}".removesuffix(".yaml") + ".yaml"
        folder = next((each for each in (CONF, *folders) if (each / name).is_file()), None)
        if folder is None:
            continue
        placed = OmegaConf.load(folder / name)
        for part in reversed(entry.package.split(".") if entry.package else []):
            placed = OmegaConf.create({part: placed})
        content = OmegaConf.to_container(placed)
        if isinstance(content, dict) and isinstance(options := content.get("model"), dict):
            yield {key: each for key, each in options.items() if key != "defaults"}, folder != CONF


def tuned_options(path: Path, model: Mapping[str, Any], hydra: DictConfig) -> dict[str, Any]:
    """The options of a `best.yaml` that replace the model's defaults: all that the user left."""
    tuned = read_yaml(path)
    if tuned.get("name") != model["name"] or not isinstance(tuned.get("model"), dict):
        raise TreebenchError(f"{path}: these are not tuned options of model={model['name']}")
    for key in sorted(tuned["model"].keys() - model.keys()):
        raise TreebenchError(f"{path}: model={model['name']} has no option {key!r}")
    chosen, typed = overridden_options(hydra), typed_options(hydra.overrides.task)
    for key, value in tuned["model"].items():
        if key in chosen.keys() - typed and model[key] != value:
            message = "model.%s stays %s, as your config file sets it; %s has %s"
            log.warning(message, key, model[key], path, value)
    return {key: value for key, value in tuned["model"].items() if key not in chosen}
