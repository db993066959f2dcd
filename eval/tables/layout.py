"""Which runs go in which row and column of which table."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from treebench.eval.runs import Attempt, RunsFolder, System

NAMES = {
    "prpn": "PRPN",
    "urnng": "URNNG",
    "diora": "DIORA",
    "ccl": "CCL",
    "ccm": "CCM",
    "npcfg": "Neural PCFG",
    "cpcfg": "Compound PCFG",
    "lbranch": "Left-branching",
    "rbranch": "Right-branching",
    "ubound": "Upper bound",
}
BASELINES = ("lbranch", "rbranch", "ubound")
PAPER_MODELS = ("prpn", "urnng", "diora", "ccl", "ccm", *BASELINES)
PAPER_SETTINGS = ("len10_nopunct", "len40_nopunct", "len40_punct")
PAPER_TABLES = {"ptb": "Table 1", "ktb": "Table 2"}

# These differ freely between the runs of one system.
_CIRCUMSTANCES = ("seed", "device", "threads", "runs", "out", "tuned", "trainer.checkpoint_minutes")


class Column(NamedTuple):
    """Scores under one heading share a signature, so they may be compared."""

    setting: str
    signature: str
    heading: str


@dataclass(eq=False)
class Row:
    model: str
    options: tuple[str, ...] = ()
    """What sets these runs apart from the model at its defaults."""
    systems: dict[Column, System] = field(default_factory=dict)
    unfinished: dict[Column, list[Attempt]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return NAMES.get(self.model, self.model)

    @property
    def label(self) -> str:
        return f"{self.name} ({', '.join(self.options)})" if self.options else self.name


@dataclass(eq=False)
class Table:
    dataset: str
    protocol: str
    synthetic: bool
    columns: list[Column] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)

    @property
    def in_paper(self) -> bool:
        return self.protocol == "acl2020" and self.dataset in PAPER_TABLES and not self.synthetic

    @property
    def title(self) -> str:
        paper = f" (the paper's {PAPER_TABLES[self.dataset]})" if self.in_paper else ""
        return f"{self.dataset}{' (synthetic)' * self.synthetic}, {self.protocol} protocol{paper}"

    def row(self, model: str, options: tuple[str, ...] | None = None) -> Row:
        """The row with these options, or without them the model's first. Added if need be."""
        for row in self.rows:
            if row.model == model and options in (None, row.options):
                return row
        self.rows.append(Row(model, options or ()))
        self.rows.sort(key=_row_order)
        return self.row(model, options)


def lay_out(found: RunsFolder) -> list[Table]:
    """A table for each dataset and protocol."""
    tables = []
    everything = [*(system.first for system in found.systems), *found.unfinished]
    for key in sorted(set(map(_table_key, everything))):
        systems = [system for system in found.systems if _table_key(system.first) == key]
        unfinished = [attempt for attempt in found.unfinished if _table_key(attempt) == key]
        table = Table(*key)
        settings = [*PAPER_SETTINGS * table.in_paper, *(each.setting for each in unfinished)]
        table.columns = _columns(systems, settings)
        for column in table.columns:
            here = [system for system in systems if system.first.signature == column.signature]
            for system, options in _describe(here).items():
                table.row(system.first.model, options).systems[column] = system
        for model in PAPER_MODELS * table.in_paper:
            table.row(model)
        for attempt in unfinished:
            row, column = _place(attempt, table)
            row.unfinished.setdefault(column, []).append(attempt)
        tables.append(table)
    return tables


def option(key: str, value: Any) -> str:
    """An option as a row's label shows it."""
    if isinstance(value, str):
        shown = Path(value).name if Path(value).is_absolute() else value
    else:
        shown = json.dumps(value, ensure_ascii=False, default=str)
    return f"{key.removeprefix('model.').removeprefix('trainer.')}={shown}"


def _table_key(attempt: Attempt) -> tuple[str, str, bool]:
    return attempt.dataset, attempt.protocol, attempt.synthetic


def _row_order(row: Row) -> tuple[object, ...]:
    """The paper's order, with other models before the baselines."""
    rank = list(NAMES).index(row.model) if row.model in NAMES else len(NAMES)
    return row.model in BASELINES, rank, row.model, len(row.options), row.options


def _columns(systems: Sequence[System], settings: Iterable[str]) -> list[Column]:
    signatures: dict[str, set[str]] = {setting: set() for setting in settings}
    for system in systems:
        signatures.setdefault(system.first.setting, set()).add(system.first.signature)
    columns = []
    for setting in sorted(signatures, key=lambda name: (len(name.partition("_")[0]), name)):
        for signature in sorted(signatures[setting]) or [""]:
            test = signature.rpartition(f"setting:{setting}|")[2].replace("|", " ")
            heading = f"{setting} ({test})" if len(signatures[setting]) > 1 else setting
            columns.append(Column(setting, signature, heading))
    return columns


def _describe(systems: Sequence[System]) -> dict[System, tuple[str, ...]]:
    """The options to show for each system of a column: enough to tell them all apart."""
    described = {system: _own_options(system) for system in systems}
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
    """Tuned values are left to the notes, since they differ between the settings of one row."""
    run = system.first
    hidden = system.tuned | ({"model.embeddings"} if run.vectors else set())
    options = ["tuned"] if run.config.get("tuned") else []
    if run.vectors:
        options.append(option("vectors", run.vectors[0]))
    if text := run.config.get("dataset.text"):
        options.append(option("dataset.text", text))
    return (*options, *(option(*item) for item in run.variant.items() if item[0] not in hidden))


def _differing_options(system: System, rivals: Sequence[System]) -> tuple[str, ...]:
    configs = [rival.first.config for rival in rivals if rival.first.config]
    return tuple(
        option(key, value)
        for key, value in system.first.config.items()
        if key not in _CIRCUMSTANCES and any(config.get(key) != value for config in configs)
    )


def _fingerprint(system: System, rivals: Sequence[System]) -> tuple[str, ...]:
    """For systems with equal configs, whose vectors or training data must then differ."""
    run = system.first
    parts = []
    if run.vectors and any(rival.first.vectors != run.vectors for rival in rivals):
        parts.append(f"digest {run.vectors[1][:12]}")
    if any(rival.first.group != run.group for rival in rivals):
        parts.append(f"group {run.group}")
    return tuple(parts)


def _place(attempt: Attempt, table: Table) -> tuple[Row, Column]:
    """The cell of a finished run with the same options, or else one in the model's first row."""
    columns = [column for column in table.columns if column.setting == attempt.setting]
    for column in *columns, *table.columns:
        for row in table.rows:
            system = row.systems.get(column)
            if system and system.first.recipe == attempt.recipe:
                return row, column if column in columns else columns[0]
    row = table.row(attempt.model)
    if columns[0] in row.systems:
        row = table.row(attempt.model, ("other options",))
    return row, columns[0]
