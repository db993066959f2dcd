"""Which runs go in which row and column of which table."""

import json
import re
from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from treebench.eval.results.published import Paper, find_paper, has_published_test_set, paper_of
from treebench.eval.results.stored_run import Attempt
from treebench.eval.results.systems import RunsFolder, System
from treebench.eval.signature import Signature
from treebench.store.identity import CIRCUMSTANCES
from treebench.store.record import ModelKind

_KINDS = ("unsupervised", "baseline", "oracle", "pretrained", "supervised")
"""The order of rows."""
_HEADINGS = {"pretrained": "Pretrained", "supervised": "Supervised"}


class Column(NamedTuple):
    """Scores under one heading share a signature, so they may be compared."""

    setting: str
    signature: Signature | None
    """The scores' signature, which is None until a run has finished."""
    heading: str


@dataclass(eq=False)
class Row:
    model: str
    title: str
    kind: ModelKind
    options: tuple[str, ...] = ()
    """What sets these runs apart from the model at its defaults."""
    name: str | None = None
    """A label of the user's choice."""
    systems: dict[Column, System] = field(default_factory=dict)
    unfinished: dict[Column, list[Attempt]] = field(default_factory=dict)

    @property
    def description(self) -> str:
        return f"{self.title} ({', '.join(self.options)})" if self.options else self.title

    @property
    def label(self) -> str:
        return self.name or self.description

    @property
    def heading(self) -> str:
        """The heading under which it stands apart from those that learn from the text alone."""
        return _HEADINGS.get(self.kind, "")

    @property
    def competes(self) -> bool:
        """Whether it can be a column's best, which one that has seen more than the text cannot."""
        return self.kind in ("unsupervised", "baseline")


@dataclass(eq=False)
class Table:
    dataset: str
    protocol: str
    synthetic: bool
    split: str
    columns: list[Column] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)

    @property
    def paper(self) -> Paper | None:
        """The paper that has a table for this dataset and protocol."""
        paper = find_paper(self.dataset, self.protocol, synthetic=self.synthetic)
        return paper if self.split == "test" else None

    def has_other_test(self, column: Column) -> bool:
        """Whether the runs in this column were not tested on the paper's sentences."""
        systems = (row.systems[column] for row in self.rows if column in row.systems)
        return not all(has_published_test_set(system.first.record) for system in systems)

    @property
    def in_paper(self) -> bool:
        """Whether published figures may stand beside these."""
        used = [column for column in self.columns if column.signature]
        return bool(self.paper) and not (used and all(map(self.has_other_test, used)))

    @property
    def data(self) -> str:
        return f"{self.dataset} (synthetic)" if self.synthetic else self.dataset

    @property
    def title(self) -> str:
        data = f"{self.data}, dev set" if self.split == "dev" else self.data
        title = f"{data}, {self.protocol} protocol"
        if self.paper and self.in_paper:
            return f"{title} (the paper's {self.paper.tables[self.dataset]})"
        return title

    def row(self, of: Attempt, options: tuple[str, ...] | None = None) -> Row:
        """The model's row with these options, or without them its first. Added if need be."""
        for row in self.rows:
            if (row.model, row.kind) == (of.model, of.kind) and options in (None, row.options):
                return row
        self.add(row := Row(of.model, of.title, of.kind, options or ()))
        return row

    def add(self, row: Row) -> None:
        insort(self.rows, row, key=lambda each: row_order(each, self.protocol))


def lay_out(found: RunsFolder) -> list[Table]:
    """A table for each dataset, protocol and split."""
    tables = []
    versions = _versions(found.systems)
    everything = [*(system.first for system in found.systems), *found.unfinished]
    for key in sorted(set(map(_table_key, everything))):
        systems = [system for system in found.systems if _table_key(system.first) == key]
        unfinished = [attempt for attempt in found.unfinished if _table_key(attempt) == key]
        table = Table(*key)
        paper = table.paper
        settings = [*(paper.settings if paper else ()), *(each.setting for each in unfinished)]
        table.columns = _columns(systems, settings)
        for column in table.columns:
            here = [system for system in systems if system.first.signature == column.signature]
            for system, options in _describe(here, versions).items():
                table.row(system.first, options).systems[column] = system
        for model, (title, kind) in paper.models.items() if paper else ():
            if all(row.model != model for row in table.rows):
                table.add(Row(model, title, kind))
        for attempt in unfinished:
            row, column = _place(attempt, table)
            row.unfinished.setdefault(column, []).append(attempt)
        tables.append(table)
    return tables


def row_order(row: Row, protocol: str) -> tuple[object, ...]:
    """A key that sorts rows by kind, and within a kind puts the paper's models first."""
    published = list(paper_of(protocol).models)
    rank = published.index(row.model) if row.model in published else len(published)
    # Numbers are compared as numbers, so that 30 trees come before 100.
    options = [re.sub(r"\d+", lambda digits: digits[0].zfill(12), each) for each in row.options]
    return _KINDS.index(row.kind), rank, row.title.casefold(), row.model, len(options), options


def option(key: str, value: Any) -> str:
    """An option as a row's label shows it."""
    if isinstance(value, str):
        shown = Path(value).name if Path(value).is_absolute() else value
    elif isinstance(value, list) and value and all(isinstance(each, str) for each in value):
        shown = " + ".join(option("", each)[1:] for each in value)
    else:
        shown = json.dumps(value, ensure_ascii=False, default=str)
    return f"{key.removeprefix('model.').removeprefix('trainer.')}={shown}"


def _table_key(attempt: Attempt) -> tuple[str, str, bool, str]:
    return attempt.dataset, attempt.protocol.name, attempt.synthetic, attempt.split


def _columns(systems: Sequence[System], settings: Iterable[str]) -> list[Column]:
    signatures: dict[str, set[Signature]] = {setting: set() for setting in settings}
    for system in systems:
        signatures.setdefault(system.first.setting, set()).add(system.first.signature)
    columns = []
    for setting in sorted(signatures, key=lambda name: (len(name.partition("_")[0]), name)):
        if not signatures[setting]:
            columns.append(Column(setting, None, setting))
        for signature in sorted(signatures[setting]):
            test = f" (test:{signature.test} rules:{signature.rules})"
            heading = setting + test if len(signatures[setting]) > 1 else setting
            columns.append(Column(setting, signature, heading))
    return columns


def _describe(
    systems: Sequence[System], versions: Mapping[System, tuple[str, ...]]
) -> dict[System, tuple[str, ...]]:
    """The options to show for each system of a column: enough to tell them all apart."""
    described = {
        system: tuple(dict.fromkeys(_own_options(system) + versions[system])) for system in systems
    }
    for tell_apart in _differing_options, _fingerprint:
        alike = defaultdict(list)
        for system, options in described.items():
            alike[system.first.model, options].append(system)
        for rivals in alike.values():
            for system in rivals if len(rivals) > 1 else []:
                more = tell_apart(system, rivals)
                described[system] = tuple(dict.fromkeys(described[system] + more))
    return described


def _own_options(system: System) -> tuple[str, ...]:
    """The options in a row's label. Tuned values differ by setting, so the notes give those."""
    run = system.first
    hidden = system.tuned | ({"model.embeddings"} if run.vectors else set())
    flags = {"imported": run.record.imported, "tuned": run.config.get("tuned")}
    options = [name for name, is_set in flags.items() if is_set]
    if run.trained_elsewhere:
        options.append(f"trained on {run.trained_elsewhere}")
    elif run.record.trained_on and run.split == "test":
        options.append("evaluated again")
    if run.vectors:
        options.append(option("vectors", run.vectors[0]))
    if text := run.config.get("dataset.text"):
        options.append(option("dataset.text", text))
    return (
        *options,
        *(option(*item) for item in run.record.variant.items() if item[0] not in hidden),
    )


def _versions(systems: Sequence[System]) -> dict[System, tuple[str, ...]]:
    """What sets each system's code apart from its model's other runs, so that no row mixes two.

    An older run of a user's parser lists no overrides, so the options that differ are added.
    """
    by_model = defaultdict(list)
    for system in systems:
        by_model[system.first.model].append(system)
    versions = {}
    for alike in by_model.values():
        unlisted = {system: _unlisted_options(system) for system in alike}
        shown = {each for options in unlisted.values() for each in options.items()}
        values_by_key = Counter(key for key, _ in shown)
        sources, revisions = {s.source for s in alike}, {s.revision for s in alike}
        for system, options in unlisted.items():
            labels = [label for key, label in options.items() if values_by_key[key] > 1]
            labels += [_code(system)] if len(sources) > 1 else []
            labels += [f"revision {system.revision}"] if len(revisions) > 1 else []
            versions[system] = tuple(labels)
    return versions


def _unlisted_options(system: System) -> dict[str, str]:
    """The labels of the options of a user's parser that are neither tuned nor known as changed."""
    run = system.first
    listed = system.tuned | run.record.variant.keys()
    keys = [key for key in run.config if key.startswith("model.") and key not in listed]
    return {key: option(key, run.config[key]) for key in keys if system.source}


def _code(system: System) -> str:
    return f"code {system.source[:8] if system.source else 'not recorded'}"


def _differing_options(system: System, rivals: Sequence[System]) -> tuple[str, ...]:
    configs = [rival.first.config for rival in rivals if rival.first.config]
    return tuple(
        option(key, value)
        for key, value in system.first.config.items()
        if not CIRCUMSTANCES.fullmatch(key)
        and not key.startswith(("seed", "trained_on."))
        # An older config lacks the keys that came later.
        and any(config.get(key, value) != value for config in configs)
    )


def _fingerprint(system: System, rivals: Sequence[System]) -> tuple[str, ...]:
    """What tells systems with equal configs apart: their code, vectors or training data."""
    run = system.first
    parts = []
    if run.vectors and any(rival.first.vectors != run.vectors for rival in rivals):
        parts.append(f"digest {run.vectors[1][:12]}")
    if any(rival.source != system.source for rival in rivals):
        parts.append(_code(system))
    if any(rival.first.record.group != run.record.group for rival in rivals):
        parts.append(f"group {run.record.group}")
    elif run.record.trained_on and not parts:
        parts.append(f"group {run.record.trained_on.group}")
    return tuple(parts)


def _place(attempt: Attempt, table: Table) -> tuple[Row, Column]:
    """The cell of a finished run with the same options, or else one in the model's first row."""
    columns = [column for column in table.columns if column.setting == attempt.setting]
    for column in *columns, *table.columns:
        for row in table.rows:
            system = row.systems.get(column)
            if system and system.first.has_recipe_of(attempt):
                return row, column if column in columns else columns[0]
    row = table.row(attempt)
    if columns[0] in row.systems:
        row = table.row(attempt, ("other options",))
    return row, columns[0]
