"""Reading a folder of runs. Whatever is found there is either used or accounted for."""

import json
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from treebench.data.errors import TreebenchError
from treebench.data.files import read_json, read_lines
from treebench.data.records import FORMAT, read_yaml
from treebench.data.treebank import ProtocolName, Setting
from treebench.eval.scores import METRICS

PARTS = ("raw", "postprocessed")
LENGTHS = {"len10": "length ≤ 10", "all": "all lengths"}
JOURNAL = "trials.jsonl"

Options = dict[str, Any]
"""Values by dotted key."""


@dataclass(frozen=True)
class Attempt:
    """A run, finished or not."""

    folder: Path
    model: str
    dataset: str
    setting: str
    protocol: ProtocolName
    seed: int
    synthetic: bool
    limited: bool
    config: Options
    """Empty if only `metrics.json` was kept."""

    def __post_init__(self) -> None:
        if self.protocol not in get_args(ProtocolName):
            raise ValueError(f"unknown protocol {self.protocol!r}")

    @property
    def recipe(self) -> Options:
        """The options of the model and of its training."""
        return {
            key: value
            for key, value in self.config.items()
            if key.startswith(("model.", "trainer.")) and key != "trainer.checkpoint_minutes"
        }


@dataclass(frozen=True)
class Run(Attempt):
    signature: str
    group: str
    variant: Options
    uses_seed: bool
    scores: dict[tuple[str, str, str], float]
    """By part, test length and metric."""
    test_sentences: int
    perplexity: float | None
    epochs: float
    cut_by: str | None
    """The trainer's limit that ended training early."""
    vectors: tuple[str, str] | None
    """The name and digest of pretrained word vectors."""


@dataclass(frozen=True, eq=False)
class System:
    """Runs that differ in nothing but their seed, one for each seed."""

    runs: list[Run]
    tuned: frozenset[str]
    """The options that tuning chose."""

    @property
    def first(self) -> Run:
        return self.runs[0]


@dataclass
class RunsFolder:
    root: Path
    systems: list[System] = field(default_factory=list)
    unfinished: list[Attempt] = field(default_factory=list)
    tunings: list[Path] = field(default_factory=list)
    """The folders that hold a journal of trials."""
    left_out: list[str] = field(default_factory=list)
    """Sound runs that no table may count, and why."""
    damaged: list[str] = field(default_factory=list)

    def name(self, path: Path) -> str:
        """A path as it is shown: results are shared, and the rest of it is the author's affair."""
        return self.root.resolve().name if path == self.root else str(path.relative_to(self.root))

    @contextmanager
    def reading(self, path: Path) -> Iterator[None]:
        """Record any damage to this file, and go on without it."""
        try:
            yield
        except TreebenchError as error:
            self.damaged.append(str(error).replace(str(path), self.name(path)))
        except KeyError as error:
            self.damaged.append(f"{self.name(path)}: the key {error} is missing")
        except (AttributeError, TypeError, ValueError) as error:
            self.damaged.append(f"{self.name(path)}: a value is wrong ({error})")

    @property
    def notes(self) -> list[str]:
        return [*(f"Damaged, so left out: {each}" for each in self.damaged), *self.left_out]


def read_runs(root: Path) -> RunsFolder:
    if not root.is_dir():
        raise TreebenchError(f"{root}: there is no such folder of runs")
    found = RunsFolder(root)
    attempts: list[Attempt] = []
    for folder, files in _walk(found):
        if JOURNAL in files:
            found.tunings.append(folder)
        if "trial.json" in files or not {"metrics.json", "config.yaml"} & files:
            continue
        config: Options | None = None
        with found.reading(folder / "config.yaml"):
            if "metrics.json" in files:
                config = _read_yaml(folder / "config.yaml") if "config.yaml" in files else {}
            elif "data.json" in files or _is_ours(folder / "config.yaml"):
                attempts.append(_unfinished(folder, _read_yaml(folder / "config.yaml")))
        if config is not None:
            with found.reading(folder / "metrics.json"):
                attempts.append(_finished(folder, config))
    found.left_out += [
        f"Left out, as limit_eval keeps only a part of the test set: {found.name(each.folder)}"
        for each in attempts
        if each.limited
    ]
    whole = [each for each in attempts if not each.limited]
    found.unfinished = [each for each in whole if not isinstance(each, Run)]
    found.systems = _group([each for each in whole if isinstance(each, Run)], found)
    return found


def read_records(path: Path) -> list[dict[str, Any]]:
    """A file with a JSON object on each line."""
    records = []
    for number, line in read_lines(path):
        if line.strip():
            try:
                records.append({**json.loads(line)})
            except (TypeError, ValueError):
                raise TreebenchError(f"{path}:{number}: this record is damaged") from None
    return records


def finite(value: Any) -> float:
    if type(value) not in (int, float) or not math.isfinite(value):
        raise ValueError(f"{value!r} is not a number")
    return float(value)


def _walk(found: RunsFolder) -> Iterator[tuple[Path, set[str]]]:
    """Each folder once, in order, through links, without hidden folders and tuning trials."""

    def unreadable(error: OSError) -> None:
        found.damaged.append(f"{found.name(Path(error.filename))}: {error.strerror}")

    seen = set()
    for name, folders, files in os.walk(found.root, onerror=unreadable, followlinks=True):
        if (real := Path(name).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        skipped = "trials" if JOURNAL in files else None
        folders[:] = sorted(each for each in folders if each != skipped and each[0] != ".")
        yield Path(name), set(files)


def _read_yaml(path: Path) -> Options:
    flat: Options = {}
    for key, value in read_yaml(path).items():
        is_section = isinstance(value, dict)
        flat |= {f"{key}.{k}": v for k, v in value.items()} if is_section else {key: value}
    return flat


def _is_ours(config: Path) -> bool:
    """Many programs write a `config.yaml`."""
    with suppress(TreebenchError):
        return "model.name" in _read_yaml(config)
    return False


def _unfinished(folder: Path, config: Options) -> Attempt:
    return Attempt(
        folder,
        model=str(config["model.name"]),
        dataset=str(config["dataset.name"]),
        setting=Setting(config["setting.max_length"], config["setting.punctuation"]).name,
        protocol=config["protocol"],
        seed=int(config["seed"]),
        synthetic=config["dataset.layout"] == "demo",
        limited=bool(config["limit_eval"]),
        config=config,
    )


def _finished(folder: Path, config: Options) -> Run:
    metrics = read_json(folder / "metrics.json", FORMAT)
    test, training, perplexity = metrics["test"], metrics["training"], metrics["dev"]["perplexity"]
    vectors = training["notes"].get("vectors")
    scores = {
        (part, length, metric): finite(test[part][length][metric])
        for part in PARTS
        for length in LENGTHS
        for metric in METRICS
        if test[part] and test[part][length]
    }
    if not scores:
        raise ValueError("there are no scores")
    return Run(
        folder,
        model=str(metrics["model"]),
        dataset=str(metrics["dataset"]),
        setting=str(metrics["setting"]),
        protocol=metrics["protocol"],
        seed=int(metrics["seed"]),
        synthetic=bool(metrics["synthetic"]),
        limited=bool(metrics["limit_eval"]),
        config=config,
        signature=str(metrics["signature"]),
        group=str(metrics["group"]),
        variant=dict(metrics["variant"]),
        uses_seed=bool(metrics["uses_seed"]),
        scores=scores,
        test_sentences=int(metrics["timing"]["parse_sentences"]),
        perplexity=None if perplexity is None else finite(perplexity),
        epochs=finite(training["epochs"]),
        cut_by=str(training["stopped_by"]) if training["budget_cut"] else None,
        vectors=(str(vectors["name"]), str(vectors["digest"] or "")) if vectors else None,
    )


def _group(runs: list[Run], found: RunsFolder) -> list[System]:
    groups: dict[object, dict[int | None, Run]] = {}
    seedless = 0
    for run in sorted(runs, key=lambda run: run.seed):
        seeds = groups.setdefault((run.group, run.signature, run.vectors), {})
        kept = seeds.setdefault(run.seed if run.uses_seed else None, run)
        if kept.seed != run.seed and kept.scores == run.scores:
            seedless += 1
        elif kept is not run:
            other = "" if kept.scores == run.scores else ", though its scores differ"
            found.left_out.append(
                f"Left out, as it repeats {found.name(kept.folder)}{other}: "
                f"{found.name(run.folder)}"
            )
    if seedless:
        found.left_out.append(f"Left out, as further seeds of models that use none: {seedless}")
    seeded = [list(seeds.values()) for seeds in groups.values()]
    return [System(each, _tuned_keys(each[0], found)) for each in seeded]


def _tuned_keys(run: Run, found: RunsFolder) -> frozenset[str]:
    """The options that a search chose. Its folder may have moved since, along with the runs."""
    matches: list[frozenset[str]] = [frozenset()]
    if named := run.config.get("tuned"):
        for path in Path(str(named)), *(folder / "best.yaml" for folder in found.tunings):
            with suppress(TreebenchError, LookupError, TypeError):
                best = _read_yaml(path := path.expanduser())
                # `best.yaml` also holds the options that were fixed by hand, as in an ablation.
                searched = [
                    f"model.{k}" for k in read_records(path.with_name(JOURNAL))[0]["options"]
                ]
                if best["name"] == run.model:
                    matches.append(frozenset(k for k in searched if best[k] == run.config[k]))
    return max(matches, key=len)
