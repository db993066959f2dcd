"""From overrides to a resolved config: interpolations, tuned options, absolute paths."""

import copy
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import hydra
from hydra.errors import MissingConfigException
from omegaconf import DictConfig, OmegaConf

from treebench.config.models import (
    import_parser,
    is_built_in,
    source_digest,
)
from treebench.config.overrides import (
    as_value,
    hydra_at_work,
    key_of,
    prepare_overrides,
    with_text_defaults,
)
from treebench.config.run_config import RunConfig
from treebench.config.sections import Provenance, check_shape, fields_of
from treebench.config.teachers import OWN_KEYS, Teacher
from treebench.config.user_options import overridden_options, tuned_options
from treebench.data.trees.heads import own_table
from treebench.store.identity import digest
from treebench.support.cache import built_once, digest_files
from treebench.support.errors import TreebenchError
from treebench.support.files import cache_folder, read_lines, user_path

_SET_BY = {"split": "evaluate", "trained_on": "evaluate", "imported": "import"}
"""The commands that set the keys of `Provenance` that a user is likeliest to try."""

_FILE_OPTIONS = ("embeddings", "transformer")
"""The options of a model that may name a local file or folder."""


def compose(overrides: Sequence[str] = ()) -> RunConfig:
    """The run that these command-line overrides describe.

    >>> compose(["model=ccm", "seed=3"]).general.seed
    3
    """
    overrides = prepare_overrides(with_text_defaults(overrides))
    with hydra_at_work(overrides):
        config = hydra.compose("config", overrides, return_hydra_config=True)
        return resolve(config, config.hydra)


def resolve(config: DictConfig, hydra_section: DictConfig) -> RunConfig:
    """A config that Hydra has composed, as a checked run. Hydra must still be at work."""
    config = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    check_shape(_plain(config, resolve=False))
    for key in fields_of(Provenance, _plain(config, resolve=False)):
        command = f"treebench {_SET_BY.get(key, 'itself')}"
        raise TreebenchError(f"{key} is set by {command}, and no run takes it")
    if tuned := _tuned(config, hydra_section):
        config = copy.deepcopy(config)
        for key, value in tuned.items():
            config.model[key] = value
    values = _plain(config, resolve=True)
    values.setdefault("tuned", None)
    make_paths_absolute(values)
    if overridden := overridden_options(hydra_section):
        values["overridden"] = overridden
    if digests := _file_digests(values["model"]):
        values["file_digests"] = digests
    if values.get("teacher") is not None:
        values |= _teachers(values["teacher"], config, hydra_section)
    if not is_built_in(target := values["model"]["_target_"]):
        values["source"] = source_digest(import_parser(target))
    return RunConfig(values)


def tuned_overrides(overrides: Sequence[str]) -> list[str]:
    """What `tuned=` adds to these prepared overrides, for Hydra's `--cfg` to show."""
    with hydra_at_work(overrides):
        config = hydra.compose("config", list(overrides), return_hydra_config=True)
        return [f"model.{k}={as_value(v)}" for k, v in _tuned(config, config.hydra).items()]


def _tuned(config: DictConfig, hydra_section: DictConfig) -> dict[str, Any]:
    if not config.get("tuned"):
        return {}
    model = _plain(config.model, resolve=False)
    return tuned_options(user_path(config.tuned, "tuned"), model, hydra_section)


def _file_digests(model: Mapping[str, Any]) -> dict[str, str]:
    """The digests of the model's local files. A bare word, such as `elmo`, is not a path."""
    named = {key: str(model[key]) for key in _FILE_OPTIONS if model.get(key)}
    paths = {k: user_path(v, f"model.{k}") for k, v in named.items() if {"/", "."} & set(v)}
    return {key: _content_digest(path) for key, path in paths.items() if path.exists()}


def _content_digest(path: Path) -> str:
    """The digest of a file or a folder. It is cached, since word vectors can take gigabytes."""
    inside = (each for each in sorted(path.glob("[!.]*")) if each.is_file())
    files = list(inside) if path.is_dir() else [path]
    stamps = [(str(f.resolve()), s.st_size, s.st_ctime_ns) for f in files for s in [f.stat()]]
    cached = cache_folder() / "digests" / digest(stamps)[:20]
    return str(built_once(cached, lambda _: {"digest": digest_files(files)})["digest"][:12])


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


def _teachers(given: object, config: DictConfig, hydra_section: DictConfig) -> dict[str, Any]:
    """The keys that describe the teachers: finished runs, files of trees, and models to train."""
    listed = given if isinstance(given, list) else str(given).split(",")
    names = [str(name).strip() for name in listed if str(name).strip()]
    if not names:
        raise TreebenchError("teacher= is empty; name a finished run, a model or a file of trees")
    found, models = [], {}
    for name in names:
        path = user_path(name, "teacher")
        if path.exists() or not re.fullmatch(r"\w+", name):
            found.append(Teacher.at(path.resolve()))
        else:
            model = _teacher_config(name, config, hydra_section)
            found.append(Teacher.of_model(name, model))
            models[name] = {key: model.values[key] for key in OWN_KEYS if key in model.values}
    return {
        "teacher": [each.name for each in found],
        "teacher_digests": sorted(each.digest for each in found),
        "teacher_titles": [each.title for each in found],
        "teacher_saw_trees": any(each.kind in ("supervised", "oracle") for each in found),
        "teacher_is_pretrained": any(each.kind == "pretrained" for each in found),
        **({"teacher_models": models} if models else {}),
    }


def _teacher_config(model: str, student: DictConfig, hydra_section: DictConfig) -> RunConfig:
    """The model at its defaults, on the student's data."""
    folders = [each for each in hydra_section.overrides.hydra if key_of(each) == "hydra.searchpath"]
    try:
        usual = hydra.compose("config", [f"model={model}", *folders], return_hydra_config=True)
    except MissingConfigException:
        raise TreebenchError(f"teacher: {model} is no run, no file and no model") from None
    own = {key: _plain(usual[key], resolve=False) for key in ("model", "trainer")}
    values = _plain(student, resolve=False) | own | {"teacher": None, "tuned": None}
    return resolve(OmegaConf.create(values | {"train_trees": None}), usual.hydra)
