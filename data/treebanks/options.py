"""The `dataset` section of the config, as a typed and checked object."""

import dataclasses
import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

from treebench.data.protocols import PROTOCOLS, Protocol
from treebench.data.text import TextFormat
from treebench.data.trees.punctuation import PENN_TAGS
from treebench.support.errors import TreebenchError
from treebench.support.options import added, check_options

SPLITS = ("train", "dev", "test")

Kept = Literal["punctuation", "nulls", "markup", "lemmas", "features"]
"""What a user may declare to be words, though it looks like annotation."""

_HeldOutShare = Annotated[float, Field(gt=0, lt=0.5)]


@dataclass(frozen=True)
class Treebank:
    """Where a treebank is and how it is written. `conf/config.yaml` describes each field."""

    name: str
    layout: Literal[
        "craft", "ctb", "custom", "demo", "keyaki", "prepared", "ptb", "spmrl", "text", "wsj_sample"
    ]
    root: str | None
    download: dict[str, str] | None
    protocol: str
    encoding: str
    suffixes: list[str]
    punctuation_tags: list[str] | None
    drop_labels: list[str]
    null_words: str | None
    word_pattern: str | None
    multiword_leaves: bool
    backslash_escapes: bool
    corrected: dict[str, Any]
    split_seed: int
    dev_share: _HeldOutShare
    test_share: _HeldOutShare
    text: str | None
    text_tags: bool
    label_pattern: str | None = added(None)
    bracketed_words: bool = added(False)
    bare_marks: bool = added(False)
    empty_phrases: bool = added(False)
    marks_by_form: bool = added(False)
    keep: list[Kept] = added([])
    text_format: TextFormat = added("auto")

    def __post_init__(self) -> None:
        check_options(self, "dataset.")
        _check_pattern("null_words", self.null_words)
        _check_pattern("word_pattern", self.word_pattern, group="word")
        _check_pattern("label_pattern", self.label_pattern, group="label")
        if self.protocol not in PROTOCOLS:
            raise TreebenchError(
                f"dataset.protocol must be one of {', '.join(PROTOCOLS)}, not {self.protocol!r}"
            )
        if self.download is not None and not {"url", "sha256"} <= self.download.keys():
            raise TreebenchError("dataset.download needs the keys `url` and `sha256`")
        if self.punctuation_tags is None and self.layout != "prepared":
            raise TreebenchError("dataset.punctuation_tags must be a list; [] if there are none")
        if self.layout == "text" and not self.text:
            raise TreebenchError("dataset.layout=text needs dataset.text")
        if self.text and self.layout == "prepared":
            raise TreebenchError(
                "dataset=prepared cleans nothing, so it takes no dataset.text; use dataset=custom"
            )
        if unknown := set(self.corrected) - {field.name for field in dataclasses.fields(self)}:
            raise TreebenchError(f"dataset.corrected: dataset has no key {min(unknown)!r}")

    @property
    def has_penn_marks(self) -> bool:
        return PENN_TAGS.issubset(self.punctuation_tags or ())

    def under(self, protocol: Protocol) -> "Treebank":
        """The treebank's keys, with the changes that this protocol makes."""
        treebank = self
        if protocol.uses_corrections and self.corrected:
            try:
                treebank = dataclasses.replace(self, **self.corrected)
            except TreebenchError as error:
                raise TreebenchError(f"dataset.corrected: {error}") from None
        if not treebank.has_penn_marks:
            return treebank
        marks = [*(treebank.punctuation_tags or ()), *protocol.penn_marks]
        return dataclasses.replace(
            treebank,
            punctuation_tags=[tag for tag in marks if tag not in protocol.penn_words],
            drop_labels=[tag for tag in treebank.drop_labels if tag not in protocol.penn_words],
        )


def _check_pattern(key: str, pattern: str | None, group: str | None = None) -> None:
    try:
        compiled = re.compile(pattern or "")
    except re.error as error:
        raise TreebenchError(f"dataset.{key} is no regular expression: {error}") from None
    if pattern and group and not compiled.groups:
        raise TreebenchError(f"dataset.{key} needs a (group) around the {group}")
