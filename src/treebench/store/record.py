"""A finished run's `metrics.json` as a typed record. `docs/formats.md` describes its keys."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from treebench.store import migrate
from treebench.store.config_file import without_paths
from treebench.store.run_folder import METRICS_FILE
from treebench.support.errors import DamagedFile, TreebenchError
from treebench.support.files import read_json, write_json

FORMAT = 2

ModelKind = Literal["unsupervised", "pretrained", "supervised", "baseline", "oracle"]
ScoresByLength = dict[str, dict[str, float | None] | None]
"""F1 in percent by `len10` or `all`, then by metric. None where there is no such sentence."""


class _Part(BaseModel):
    # Unknown keys are kept, so that adding one needs no new format.
    model_config = ConfigDict(
        strict=True, frozen=True, extra="allow", allow_inf_nan=False, defer_build=True
    )


class Results(_Part):
    """A run's test scores. A run on text alone has neither `raw` nor `postprocessed` ones."""

    raw: ScoresByLength | None
    postprocessed: ScoresByLength | None
    label_recall: dict[str, float] | None = None
    perplexity: float | None = None
    labelled: dict[str, float] | None = None
    dependencies: dict[str, float] | None = None
    tagging_accuracy: float | None = None
    backed_off: int | None = None
    """The sentences for which a supervised parser's own model had no parse."""


class Timing(_Part):
    train_cpu_s: float
    train_sentences: int
    train_wall_s: float
    parse_cpu_s: float
    parse_sentences: int
    peak_memory_mb: float
    wall_s: float


class TrainingFacts(_Part):
    epochs: int | float
    steps: int | None
    stopped_by: str
    budget_cut: bool
    notes: dict[str, Any]


class Origin(_Part):
    """The run whose model an evaluation scores."""

    run: str
    """The name of that run's folder."""
    dataset: str
    setting: str
    protocol: str
    group: str


class RunRecord(_Part):
    format: int = FORMAT
    signature: str
    model: str
    title: str
    kind: ModelKind
    dataset: str
    setting: str
    protocol: str
    seed: int
    split: Literal["dev", "test"] = "test"
    """The sentences that `test` scores."""
    test_in_train: int | None = None
    """How many test sentences also occur in train. None if the run did not record it."""
    test: Results
    dev: dict[str, float | None]
    timing: Timing
    training: TrainingFacts
    group: str
    """A digest that is equal for runs that differ only in their seed, or in `source`."""
    variant: dict[str, Any]
    source: str | None = None
    """The digest of a user's own parser's code. None if the run did not record it."""
    revision: int = 1
    """The `Parser.revision` of the model's code."""
    checksums: dict[str, int] = {}
    """The CRC-32 of each file of predicted trees, as it was scored."""
    trained_on: Origin | None = None
    imported: bool = False
    uses_seed: bool
    limit_eval: int | None
    synthetic: bool
    versions: dict[str, str]
    hardware: dict[str, Any]


def is_finished(folder: Path) -> bool:
    """Whether the folder has a record that can be read."""
    try:
        read_record(folder)
    except TreebenchError:
        return False
    return True


def read_record(folder: Path) -> RunRecord:
    """The record in today's shape, whichever release wrote it. The file is left as it is."""
    path = folder / METRICS_FILE
    content = migrate.record(read_json(path, FORMAT))
    try:
        return RunRecord.model_validate(content)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"]))
        cause = "is missing" if fault["type"] == "missing" else f"is wrong ({fault['msg']})"
        raise DamagedFile(f"{path}: the key {key!r} {cause}") from None


def write_record(folder: Path, record: RunRecord) -> None:
    write_json(folder / METRICS_FILE, without_paths(record.model_dump()))
