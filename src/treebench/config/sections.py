"""The keys at the top of a config: those that users set, and those that treebench adds."""

import dataclasses
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

from treebench.support.errors import TreebenchError
from treebench.support.options import Count, added, added_options, check_options

SECTIONS = ("dataset", "setting", "model", "trainer")


@dataclass(frozen=True)
class General:
    """The options of a run that belong to no section. `conf/config.yaml` describes them."""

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

    def __post_init__(self) -> None:
        check_options(self, "")
        if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", self.device):
            raise TreebenchError(f"device must be auto, cpu, cuda or cuda:N, not {self.device!r}")


@dataclass(frozen=True)
class Provenance:
    """What a run is made from. Commands work these facts out, and no user sets them."""

    source: str | None = added(None)
    """The digest of a user's own parser's code."""
    revision: int = added(1)
    """The earliest revision of the model that gives a stored run's result."""
    file_digests: dict[str, str] | None = added(None)
    """For each option of the model that names files, such as word vectors, their digest."""
    heads_digest: str | None = added(None)
    """The digest of a user's own head table."""
    overridden: dict[str, Any] | None = added(None)
    """The model's options that the user set, each with the default that it replaced."""

    teacher_digests: list[str] | None = added(None)
    """A digest of each run, model or file that `teacher` named, wherever it now lies."""
    teacher_models: dict[str, dict[str, Any]] | None = added(None)
    """For each teacher that is a model's name, the keys in which its config is not this one."""
    teacher_titles: list[str] | None = added(None)
    teacher_saw_trees: bool = added(False)
    teacher_is_pretrained: bool = added(False)

    split: Literal["dev", "test"] = added("test")
    trained_on: dict[str, str] | None = added(None)
    """For an evaluation: the fields of `Origin`, and the digest of the saved `model`."""
    as_trained: bool = added(False)
    """Whether an evaluation spells words, or hides marks, as the model's training did."""

    imported: bool = added(False)
    imported_kind: Literal["unsupervised", "pretrained", "supervised", "oracle"] = added(
        "unsupervised"
    )
    """How much of the gold trees went into the imported ones, as far as their source tells."""

    def __post_init__(self) -> None:
        check_options(self, "")


def fields_of(kind: type, values: Mapping[str, Any]) -> dict[str, Any]:
    """The values that are fields of this dataclass."""
    return {f.name: values[f.name] for f in dataclasses.fields(kind) if f.name in values}


def check_shape(values: Mapping[str, Any]) -> None:
    """Refuse a config that lacks a key, or has a number for a section. Hydra allows both."""
    optional = added_options(General)
    required = [field.name for field in dataclasses.fields(General) if field.name not in optional]
    for key in *required, *SECTIONS:
        if key not in values:
            raise TreebenchError(f"the key {key} is missing, and a run needs it")
        if key in SECTIONS and not isinstance(values[key], dict):
            raise TreebenchError(f"{key} must be a section of keys, not {values[key]!r}")
    if not {"name", "_target_"} <= values["model"].keys():
        raise TreebenchError("a model's YAML file needs the keys `name` and `_target_`")
