"""From overrides to a resolved config: interpolations, tuned options, absolute paths."""

import copy
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import hydra
from omegaconf import DictConfig, OmegaConf

from treebench.config.models import (
    import_parser,
    is_built_in,
    preset_options,
    shipped_options,
    source_digest,
)
from treebench.config.overrides import (
    hydra_at_work,
    prepare_overrides,
    typed_options,
    with_text_defaults,
)
from treebench.config.run_config import RunConfig, check_shape
from treebench.data.trees.heads import own_table
from treebench.store.formats import read_yaml
from treebench.store.identity import digest
from treebench.store.record import read_record
from treebench.support.errors import TreebenchError
from treebench.support.files import read_lines, user_path

log = logging.getLogger(__name__)

_OURS = {"split": "evaluate", "trained_on": "evaluate", "imported": "import"}
"""Keys that a command sets, and that would make a trained run claim to be something else."""


def compose(overrides: Sequence[str] = ()) -> RunConfig:
    """The run that these command-line overrides describe."""
    overrides = prepare_overrides(with_text_defaults(overrides))
    with hydra_at_work(overrides):
        return resolve(hydra.compose("config", overrides), overrides)


def resolve(config: DictConfig, overrides: Sequence[str] | None = None) -> RunConfig:
    """`overrides` are those that the user typed. A sweep's config has its own."""
    if overrides is None:
        overrides = list(config.hydra.overrides.task)
    config = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    check_shape(_plain(config, resolve=False))
    if config.get("tuned"):
        config = _with_tuned(config, user_path(config.tuned, "tuned"), overrides)
    values = _plain(config, resolve=True)
    values.setdefault("tuned", None)
    for key in _OURS.keys() & values.keys():
        raise TreebenchError(f"{key} is set by treebench {_OURS[key]}, and no run takes it")
    make_paths_absolute(values)
    if values.get("teacher") is not None:
        values |= _teachers(values["teacher"])
    if not is_built_in(target := values["model"]["_target_"]):
        values["source"] = source_digest(import_parser(target))
    return RunConfig(values)


def make_paths_absolute(values: dict[str, Any]) -> None:
    dataset = values["dataset"]
    if "name" in dataset:
        dataset["name"] = str(dataset["name"])
    if values["out"] == "":
        raise TreebenchError("out= is empty; name a folder, or leave it out")
    for section, prefix, keys in (
        (values, "", ("runs", "out")),
        (dataset, "dataset.", ("root", "text")),
    ):
        for key in keys:
            if section.get(key) is not None:
                section[key] = str(user_path(section[key], prefix + key).resolve())
    values.pop("heads_digest", None)
    if (heads := dataset.get("heads")) and (table := own_table(str(heads))):
        dataset["heads"] = str(table.resolve())
        values["heads_digest"] = digest([line for _, line in read_lines(table)])[:12]
    folder = values["out"] or values["runs"]
    if any("\udc80" <= character <= "\udcff" for character in folder or ""):
        raise TreebenchError(
            f"{folder}: this path is not UTF-8, so no model can be saved there; "
            "rename it, or choose another with runs= or out="
        )


def _plain(config: DictConfig, *, resolve: bool) -> dict[str, Any]:
    values = OmegaConf.to_container(config, resolve=resolve, throw_on_missing=resolve)
    assert isinstance(values, dict)
    return {str(key): value for key, value in values.items()}


def _teachers(given: object) -> dict[str, Any]:
    names = given if isinstance(given, list) else str(given).split(",")
    folders = [user_path(name, "teacher").resolve() for name in names if str(name).strip()]
    if not folders:
        raise TreebenchError("teacher= is empty; name one finished run or more")
    records = [read_record(folder) for folder in folders]
    for folder, record in zip(folders, records, strict=True):
        if record.kind == "oracle" or record.imported:
            raise TreebenchError(f"{folder} holds trees but no parser, so it cannot be a teacher")
    return {
        "teacher": [str(folder) for folder in folders],
        "teacher_digests": sorted(digest([r.group, r.seed, r.source])[:12] for r in records),
        "teacher_titles": [record.title for record in records],
        "teacher_saw_trees": any(record.kind == "supervised" for record in records),
    }


def _with_tuned(config: DictConfig, path: Path, overrides: Sequence[str]) -> DictConfig:
    """Tuned options replace the defaults, but not what the user has set."""
    tuned = read_yaml(path)
    if tuned.get("name") != config.model.name or not isinstance(tuned.get("model"), dict):
        raise TreebenchError(f"{path}: these are not tuned options of model={config.model.name}")
    config = copy.deepcopy(config)
    typed, defaults = typed_options(overrides), _defaults(config, overrides)
    given = _plain(config.model, resolve=False)
    for key, value in tuned["model"].items():
        if key not in given:
            raise TreebenchError(f"{path}: model={config.model.name} has no option {key!r}")
        if key not in typed and defaults.get(key, given[key]) == given[key]:
            config.model[key] = value
        elif key not in typed and given[key] != value:
            log.warning(
                "model.%s stays %s, as your config file sets it; %s has %s",
                key,
                given[key],
                path,
                value,
            )
    return config


def _defaults(config: DictConfig, overrides: Sequence[str]) -> dict[str, Any]:
    """The options as our own file gives them."""
    if not is_built_in(config.model._target_):
        return {}
    return preset_options(overrides) or shipped_options(str(config.model.name))
