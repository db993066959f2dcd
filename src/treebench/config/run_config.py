"""One run, described by checked and typed objects."""

import copy
import inspect
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self, TypeVar

import yaml
from omegaconf import OmegaConf

from treebench.config import folders
from treebench.config.models import import_parser, is_built_in, shipped_options
from treebench.config.overrides import CONF
from treebench.config.sections import General, Provenance, check_shape, fields_of
from treebench.data.prepare.corpus import Corpus, prepare
from treebench.data.protocols import Protocol, find_protocol
from treebench.data.setting import Setting
from treebench.data.treebanks.options import Treebank
from treebench.parsers.base import Parser, Runtime, TrainerOptions
from treebench.store import migrate
from treebench.store.config_file import read_config
from treebench.store.identity import (
    FOR_MODELS,
    PATHS,
    Identity,
    differences,
    digest,
    flatten,
    identify,
    without,
)
from treebench.store.record import ModelKind
from treebench.store.run_folder import CONFIG_FILE
from treebench.support.errors import TreebenchError
from treebench.support.options import added_options

Built = TypeVar("Built")

_revisions: dict[tuple[Path, str], int] = {}
"""`Parser.revision_on` by corpus and model, so that a grid reads its sentences once."""

_ORACLE = "ubound"
_ALSO_IN_VARIANTS = {"train_trees": None, "setting.vocabulary_size": None}


class RunConfig:
    """A resolved config. `values` is plain data, and enough to make it again anywhere."""

    def __init__(self, values: Mapping[str, Any], corpus: Corpus | None = None) -> None:
        """Check the values. A given `corpus` stands in for the one that they describe."""
        self.values, self._corpus = dict(values), corpus
        self._has_prepared = False
        check_shape(values)
        self.target = migrate.current_target(values["model"]["_target_"])
        self.values["model"] = {**values["model"], "_target_": self.target}
        self.general = General(**fields_of(General, values))
        self.provenance = Provenance(**fields_of(Provenance, values))
        self.protocol = find_protocol(self.general.protocol)
        self.treebank = _build(Treebank, without(values["dataset"], FOR_MODELS), "dataset")
        self.setting = _build(Setting, values["setting"], "setting")
        self.trainer = _build(TrainerOptions, values["trainer"], "trainer")
        self.model_name = str(values["model"]["name"])

    @classmethod
    def stored(cls, folder: Path, **changes: Any) -> Self:
        """The config of a run on disk. Nothing is imported until `parser_class` is asked for."""
        values = read_config(folder)
        try:
            return cls({**values, "force": False, **changes})
        except TreebenchError as error:
            raise TreebenchError(f"{folder / CONFIG_FILE}: {error}") from None

    @cached_property
    def parser_class(self) -> type[Parser] | None:
        """The model's class, which this imports. The oracle and imported trees have none."""
        if self.target is not None:
            return import_parser(self.target)
        if self.model_name != _ORACLE and not self.provenance.imported:
            raise TreebenchError(
                f"model._target_ must name a parser's class; only model={_ORACLE}, which reads "
                "gold trees, has none"
            )
        return None

    @property
    def learns_from_trees(self) -> bool:
        """Whether the class declares itself supervised. No other is ever handed a tree."""
        kind = self.parser_class
        return bool(kind and kind.model_kind == "supervised" and hasattr(kind, "train_on_trees"))

    @property
    def kind(self) -> ModelKind:
        if self.provenance.teacher_saw_trees:
            return "supervised"
        if self.general.teacher:
            return "pretrained" if self.provenance.teacher_is_pretrained else "unsupervised"
        if self.parser_class:
            return self.parser_class.model_kind
        return self.provenance.imported_kind if self.provenance.imported else "oracle"

    @property
    def title(self) -> str:
        """The model's name in tables. A built-in one that the user renamed has the new name."""
        if not self.parser_class:
            return self.model_name if self.provenance.imported else "Upper bound"
        usual = shipped_options(self.model_name).get("_target_")
        is_renamed = is_built_in(self.target) and self.target != usual
        return self.model_name if is_renamed else self.parser_class.model_title or self.model_name

    @property
    def uses_seed(self) -> bool:
        if not self.parser_class:
            return self.provenance.imported
        return bool(self.general.train_trees) or self.build_parser().uses_seed

    @property
    def revision(self) -> int:
        """The revision of the model's code as it is today."""
        return self.parser_class.revision if self.parser_class else 1

    @cached_property
    def _revision_on_data(self) -> int:
        """The earliest revision that gives the same result. Finding it may read the data."""
        kind = self.parser_class
        if kind is None or kind.revision_on is Parser.revision_on:
            return self.revision
        corpus = self.corpus()
        if (key := (corpus.folder, digest(self.values["model"]))) not in _revisions:
            learnt = [*corpus.train, *corpus.dev]
            _revisions[key] = self.build_parser().revision_on(learnt, corpus.test)
        return _revisions[key]

    @property
    def training_protocol(self) -> Protocol:
        """The protocol that spelt the model's words. In an evaluation it may not be `protocol`."""
        origin = self.provenance.trained_on
        return find_protocol(origin["protocol"]) if origin else self.protocol

    @property
    def trained_with_punctuation(self) -> bool:
        origin = self.provenance.trained_on
        return "nopunct" not in origin["setting"] if origin else self.setting.punctuation

    def to_store(self) -> dict[str, Any]:
        """`values` with the revision, which is known only once the model's code is imported."""
        return self.values | {"revision": self._revision_on_data}

    def build_parser(self, runtime: Runtime | None = None) -> Parser:
        """A new, untrained parser."""
        if self.parser_class is None:
            why = "is imported trees" if self.provenance.imported else "reads gold trees"
            raise TreebenchError(f"{self.model_name} {why}, so it is no parser")
        options = without(self.values["model"], ("name", "_target_"))
        parser = _build(self.parser_class, options, "model")
        parser.runtime = runtime or self.runtime()
        return parser

    def runtime(self) -> Runtime:
        general = self.general
        return Runtime(general.seed, general.device, general.threads, trainer=self.trainer)

    def corpus(self) -> Corpus:
        """The corpus is not kept, as a grid has many configs. Only the first call describes it."""
        corpus = self._corpus or prepare(
            self.treebank, self.setting, self.protocol, quiet=self._has_prepared
        )
        self._has_prepared = True
        return corpus

    def named_identity(self, values: Mapping[str, Any] | None = None) -> Identity:
        """`identity` with the data's paths. It names a new folder, without reading the data."""
        kinds = [("", General), ("", Provenance), ("dataset.", Treebank), ("setting.", Setting)]
        kinds += [("trainer.", TrainerOptions), ("model.", self.parser_class or object)]
        later = {
            f"{prefix}{key}": default
            for prefix, kind in kinds
            for key, default in added_options(kind).items()
        }
        return identify(
            self.values | {"revision": self.revision} if values is None else values,
            later,
            has_budget=self.parser_class is not None and self.parser_class.has_budget,
            is_supervised=self.learns_from_trees,
        )

    def identity(self, values: Mapping[str, Any] | None = None) -> Identity:
        """The keys that, with the data's digest, decide the result of this run or of `values`."""
        return without(self.named_identity(self.to_store() if values is None else values), PATHS)

    def training_identity(self, values: Mapping[str, Any] | None = None) -> Identity:
        """`identity` without the options that only affect decoding."""
        options = self.parser_class.decoding_options if self.parser_class else ()
        return without(self.identity(values), [f"model.{option}" for option in options])

    def differences(self, stored: Mapping[str, Any]) -> list[str]:
        """The keys that make a stored config another run."""
        ours = without(self.to_store(), migrate.unrecorded_keys(stored))
        return differences(self.identity(ours), self.identity(stored))

    @cached_property
    def folder(self) -> Path:
        return Path(self.general.out) if self.general.out else folders.find(self)

    def moved_to(self, folder: Path) -> Self:
        """The same run, at work in another folder."""
        moved = copy.copy(self)
        moved.folder = folder
        return moved

    def variant(self) -> dict[str, Any]:
        """The options of the model and its training that are not at their defaults."""
        shipped = {} if self.provenance.imported else shipped_options(self.model_name)
        model = (self.provenance.overridden or {}) | shipped
        defaults = OmegaConf.create({**self.values, "model": model, "trainer": _usual_trainer()})
        resolved = {
            key: OmegaConf.to_container(defaults[key], resolve=True) for key in ("model", "trainer")
        }
        usual, flat = flatten(resolved) | _ALSO_IN_VARIANTS, flatten(self.values)
        identity = self.identity(self.values)
        counted = [key for key in flat if key in identity or key.startswith("model.")]
        changed = {key: flat[key] for key in counted if usual.get(key, flat[key]) != flat[key]}
        if self.general.teacher:
            titles = sorted(Counter(self.provenance.teacher_titles).items())
            changed["teacher"] = " + ".join(f"{n} × {t}" if n > 1 else t for t, n in titles)
        return changed


def refuse_idle_options(configs: Sequence[RunConfig]) -> None:
    """Refuse an option that is changed, but that none of a command's models reads."""
    focused = [each for each in configs if "focus" in (each.provenance.overridden or ())]
    if focused and not any(each.general.teacher for each in focused):
        raise TreebenchError("model.focus takes effect only with teacher=; add it")
    for key, usual in _usual_trainer().items():
        changed = [each for each in configs if each.values["trainer"].get(key, usual) != usual]
        if changed and not any(key in _trainer_options(each.parser_class) for each in changed):
            first = changed[0]
            own = ", ".join(without(first.values["model"], ("name", "_target_")))
            cure = f"its own options, under model, are: {own}" if own else "leave it out"
            raise TreebenchError(f"trainer.{key} has no effect on {first.model_name}; {cure}")


def _trainer_options(kind: type[Parser] | None) -> set[str]:
    if kind is None or not kind.has_budget:
        return set()
    return _usual_trainer().keys() - (
        () if kind.wants_gpu else ("precision", "deterministic", "dev_f1")
    )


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
