"""One run, described by checked and typed objects."""

import dataclasses
import inspect
import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import yaml
from omegaconf import OmegaConf
from pydantic import Field

from treebench.config import folders
from treebench.config.models import import_parser, is_built_in, shipped_options
from treebench.config.overrides import CONF
from treebench.data.prepare.corpus import Corpus, prepare
from treebench.data.protocols import find_protocol
from treebench.data.setting import Setting
from treebench.data.treebanks.options import Treebank
from treebench.parsers.base import Parser, Runtime, TrainerOptions
from treebench.store import migrate
from treebench.store.formats import read_yaml
from treebench.store.identity import (
    FOR_MODELS,
    PATHS,
    Identity,
    differences,
    flatten,
    identify,
    without,
)
from treebench.store.record import ModelKind
from treebench.store.run_folder import CONFIG_FILE
from treebench.support.errors import TreebenchError
from treebench.support.options import Count, added, added_options, check_options

Built = TypeVar("Built")

SECTIONS = ("dataset", "setting", "model", "trainer")

_ORACLE = "ubound"
_ALSO_IN_VARIANTS = {"train_trees": None, "setting.vocabulary_size": None}


@dataclass(frozen=True)
class General:
    """The keys at the top of the config. `conf/config.yaml` describes those that users set."""

    protocol: str
    seed: Annotated[int, Field(ge=0, lt=2**32)]
    device: str
    threads: Count | None
    limit_eval: Count | None
    runs: str
    out: str | None
    force: bool = added(False)
    train_trees: Count | None = added(None)
    teacher: list[str] | None = added(None)
    trust: str | None = added(None)

    teacher_digests: list[str] | None = added(None)
    """Which runs `teacher` named, wherever they now lie."""
    teacher_titles: list[str] | None = added(None)
    teacher_saw_trees: bool = added(False)
    heads_digest: str | None = added(None)
    """Of the content of a user's own head table."""
    source: str | None = added(None)
    """The digest of a user's own parser's code."""
    split: Literal["dev", "test"] = added("test")
    trained_on: dict[str, str] | None = added(None)
    """For an evaluation: the fields of `Origin`, and the digest of the saved `model`."""
    imported: bool = added(False)

    def __post_init__(self) -> None:
        check_options(self, "")
        if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", self.device):
            raise TreebenchError(f"device must be auto, cpu, cuda or cuda:N, not {self.device!r}")


class RunConfig:
    """A resolved config. `values` is plain data, and enough to make it again anywhere."""

    def __init__(self, values: Mapping[str, Any], corpus: Corpus | None = None) -> None:
        """`corpus` stands in for the one that the values describe."""
        self.values, self._corpus = dict(values), corpus
        check_shape(values)
        self.target = migrate.current_target(values["model"]["_target_"])
        self.values["model"] = {**values["model"], "_target_": self.target}
        keys = {field.name for field in dataclasses.fields(General)} & values.keys()
        self.general = General(**{key: values[key] for key in keys})
        self.protocol = find_protocol(self.general.protocol)
        self.treebank = _build(Treebank, without(values["dataset"], FOR_MODELS), "dataset")
        self.setting = _build(Setting, values["setting"], "setting")
        self.trainer = _build(TrainerOptions, values["trainer"], "trainer")
        self.model_name = str(values["model"]["name"])

    @classmethod
    def stored(cls, folder: Path, **changes: Any) -> Self:
        """The config of a run on disk. Nothing is imported until `parser_class` is asked for."""
        path = folder / CONFIG_FILE
        values = read_yaml(path)
        try:
            return cls({**values, "force": False, **changes})
        except TreebenchError as error:
            raise TreebenchError(f"{path}: {error}") from None

    @cached_property
    def parser_class(self) -> type[Parser] | None:
        """Imports the model's code. None for the oracle and for imported trees."""
        if self.target is not None:
            return import_parser(self.target)
        if self.model_name != _ORACLE and not self.general.imported:
            raise TreebenchError(
                f"model._target_ must name a parser's class; only model={_ORACLE}, which reads "
                "gold trees, has none"
            )
        return None

    @property
    def learns_from_trees(self) -> bool:
        """Only a class that declares itself supervised is ever handed a tree."""
        kind = self.parser_class
        return bool(kind and kind.model_kind == "supervised" and hasattr(kind, "train_on_trees"))

    @property
    def kind(self) -> ModelKind:
        if self.general.teacher and self.learns_from_trees and not self.general.teacher_saw_trees:
            return "unsupervised"
        if self.parser_class:
            return self.parser_class.model_kind
        return "unsupervised" if self.general.imported else "oracle"

    @property
    def title(self) -> str:
        """A built-in model that the user has renamed goes by its new name."""
        if not self.parser_class:
            return self.model_name if self.general.imported else "Upper bound"
        usual = shipped_options(self.model_name).get("_target_")
        is_renamed = is_built_in(self.target) and self.target != usual
        return self.model_name if is_renamed else self.parser_class.model_title or self.model_name

    @property
    def uses_seed(self) -> bool:
        if not self.parser_class:
            return self.general.imported
        return bool(self.general.train_trees) or self.build_parser().uses_seed

    def build_parser(self, runtime: Runtime | None = None) -> Parser:
        """A new, untrained parser."""
        if self.parser_class is None:
            why = "is imported trees" if self.general.imported else "reads gold trees"
            raise TreebenchError(f"{self.model_name} {why}, so it is no parser")
        options = without(self.values["model"], ("name", "_target_"))
        parser = _build(self.parser_class, options, "model")
        parser.runtime = runtime or self.runtime()
        return parser

    def runtime(self) -> Runtime:
        general = self.general
        return Runtime(general.seed, general.device, general.threads, trainer=self.trainer)

    def corpus(self) -> Corpus:
        return self._corpus or prepare(self.treebank, self.setting, self.protocol)

    def named_identity(self, values: Mapping[str, Any] | None = None) -> Identity:
        """`identity` with the data's paths. It names a new folder, without reading the data."""
        kinds = {"": General, "dataset.": Treebank, "setting.": Setting}
        kinds |= {"trainer.": TrainerOptions, "model.": self.parser_class or object}
        later = {
            f"{prefix}{key}": default
            for prefix, kind in kinds.items()
            for key, default in added_options(kind).items()
        }
        return identify(
            self.values if values is None else values,
            later,
            has_budget=self.parser_class is not None and self.parser_class.has_budget,
            is_supervised=self.learns_from_trees,
        )

    def identity(self, values: Mapping[str, Any] | None = None) -> Identity:
        """What, with the data's digest, makes this run's result its own; or that of `values`."""
        return without(self.named_identity(values), PATHS)

    def training_identity(self, values: Mapping[str, Any] | None = None) -> Identity:
        """`identity` without the options that only affect decoding."""
        options = self.parser_class.decoding_options if self.parser_class else ()
        return without(self.identity(values), [f"model.{option}" for option in options])

    def differences(self, stored: Mapping[str, Any]) -> list[str]:
        """The keys that make a stored config another run."""
        unknown = migrate.unrecorded_keys(stored)
        return differences(without(self.identity(), unknown), self.identity(stored))

    @cached_property
    def folder(self) -> Path:
        return Path(self.general.out) if self.general.out else folders.find(self)

    def variant(self) -> dict[str, Any]:
        """The options of the model and its training that are not at their defaults."""
        shipped = {} if self.general.imported else shipped_options(self.model_name)
        defaults = OmegaConf.create({**self.values, "model": shipped, "trainer": _usual_trainer()})
        resolved = {
            key: OmegaConf.to_container(defaults[key], resolve=True) for key in SECTIONS[2:]
        }
        usual, flat = flatten(resolved) | _ALSO_IN_VARIANTS, flatten(self.values)
        changed = {k: flat[k] for k in self.identity() if usual.get(k, flat[k]) != flat[k]}
        if self.general.teacher:
            titles = sorted(Counter(self.general.teacher_titles).items())
            changed["teacher"] = " + ".join(f"{n} × {t}" if n > 1 else t for t, n in titles)
        return changed


def check_shape(values: Mapping[str, Any]) -> None:
    """Hydra lets a user delete any key, or put a number in place of a section."""
    optional = added_options(General)
    required = [field.name for field in dataclasses.fields(General) if field.name not in optional]
    for key in *required, *SECTIONS:
        if key not in values:
            raise TreebenchError(f"the key {key} is missing, and a run needs it")
        if key in SECTIONS and not isinstance(values[key], dict):
            raise TreebenchError(f"{key} must be a section of keys, not {values[key]!r}")
    if not {"name", "_target_"} <= values["model"].keys():
        raise TreebenchError("a model's YAML file needs the keys `name` and `_target_`")


@cache
def _usual_trainer() -> dict[str, Any]:
    return dict(yaml.safe_load((CONF / "config.yaml").read_bytes())["trainer"])


def _build(kind: Callable[..., Built], options: Mapping[str, Any], section: str) -> Built:
    signature = inspect.signature(kind)
    try:
        signature.bind(**options)
    except TypeError as error:
        choices = ", ".join(signature.parameters) or "none"
        raise TreebenchError(f"{section}: {error}; its keys are: {choices}") from None
    return kind(**options)
