"""Reading a folder of runs. Whatever is found there is either used or accounted for."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, get_args

from treebench.data.protocols import PROTOCOLS, Protocol
from treebench.data.setting import Setting
from treebench.eval.metrics import MICRO
from treebench.eval.results.stored_run import Attempt, Options, Run, finite
from treebench.eval.signature import Signature
from treebench.store import migrate
from treebench.store.config_file import read_config
from treebench.store.formats import FORMAT, read_sweep_records, read_yaml
from treebench.store.record import ModelKind, RunRecord, read_record
from treebench.store.run_folder import (
    BEST_FILE,
    CONFIG_FILE,
    DATA_FILE,
    JOURNAL_FILE,
    METRICS_FILE,
    PARTS,
    TRIAL_FILE,
    walk,
)
from treebench.support.errors import TreebenchError
from treebench.support.files import read_json


@dataclass(frozen=True, eq=False)
class System:
    """Runs that differ in nothing but their seed, one for each seed."""

    runs: list[Run]
    tuned: frozenset[str]
    """The options that tuning chose."""

    @property
    def first(self) -> Run:
        return self.runs[0]

    @property
    def revision(self) -> int:
        """The latest revision among the runs. Any earlier one gives the same trees on this data."""
        return max(run.record.revision for run in self.runs)

    @property
    def source(self) -> str | None:
        """The digest of a user's own parser's code, if the runs recorded it."""
        return self.first.record.source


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
        """The path from `root`, so that a shared table shows nobody's home folder."""
        if path == self.root or not path.is_relative_to(self.root):
            return path.resolve().name
        return str(path.relative_to(self.root))

    def unreadable(self, error: OSError) -> None:
        self.damaged.append(f"{self.name(Path(error.filename))}: {error.strerror}")

    @contextmanager
    def reading(self, path: Path) -> Iterator[None]:
        """Record any damage to this file, and go on without it."""
        try:
            yield
        except TreebenchError as error:
            self.damaged.append(str(error).replace(str(path.parent), self.name(path.parent)))
        except KeyError as error:
            self.damaged.append(f"{self.name(path)}: the key {error} is missing")
        except (AttributeError, OverflowError, TypeError, ValueError) as error:
            self.damaged.append(f"{self.name(path)}: a value is wrong ({error})")

    @property
    def notes(self) -> list[str]:
        return [*(f"Damaged, so left out: {each}" for each in self.damaged), *self.left_out]


def read_runs(root: Path, only: Iterable[Path] | None = None) -> RunsFolder:
    """The runs and tuning runs at any depth under `root`, or else those in the folders `only`."""
    if not root.is_dir():
        raise TreebenchError(f"{root}: there is no such folder of runs")
    found = RunsFolder(root)
    attempts: list[Attempt] = []
    for folder, files in chain.from_iterable(walk(top, found.unreadable) for top in only or [root]):
        if JOURNAL_FILE in files:
            found.tunings.append(folder)
        if TRIAL_FILE in files or not {METRICS_FILE, CONFIG_FILE} & files:
            continue
        config: Options | None = None
        with found.reading(folder / CONFIG_FILE):
            if METRICS_FILE in files:
                config = _read_yaml(folder / CONFIG_FILE) if CONFIG_FILE in files else {}
            elif DATA_FILE in files or _is_ours(folder / CONFIG_FILE):
                attempts.append(_unfinished(folder, _read_yaml(folder / CONFIG_FILE)))
        if config is not None:
            with found.reading(folder / METRICS_FILE):
                record = read_record(folder)
                if record.test.raw is None and record.test.postprocessed is None:
                    found.left_out.append(_without_f1(record, found.name(folder)))
                else:
                    run = _finished(folder, record, config)
                    run.check_trees(files)
                    attempts.append(run)
    found.left_out += [
        f"Left out, as limit_eval keeps only a part of the test set: {found.name(each.folder)}"
        for each in attempts
        if each.limited
    ]
    whole = [each for each in attempts if not each.limited]
    found.unfinished = [each for each in whole if not isinstance(each, Run)]
    found.systems = _group([each for each in whole if isinstance(each, Run)], found)
    return found


def read_trials(tuning: Path) -> list[dict[str, Any]]:
    """The lines of a tuning run's journal."""
    return read_sweep_records(tuning / JOURNAL_FILE, migrate.trial)


def _read_yaml(path: Path) -> Options:
    """A YAML file's values by dotted key, to a depth of one section."""
    flat: Options = {}
    for key, value in read_yaml(path, is_shared=True).items():
        if isinstance(value, dict):
            flat.update((f"{key}.{name}", each) for name, each in value.items())
        else:
            flat[key] = value
    return flat


def _is_ours(config: Path) -> bool:
    """Whether treebench wrote this `config.yaml`, a name that many programs use."""
    with suppress(TreebenchError):
        return "model.name" in _read_yaml(config)
    return False


def _protocol(name: str) -> Protocol:
    if name not in PROTOCOLS:
        raise ValueError(f"unknown protocol {name!r}")
    return PROTOCOLS[name]


def _unfinished(folder: Path, config: Options) -> Attempt:
    model = str(config["model.name"])
    facts: dict[str, Any] = {}
    with suppress(TreebenchError):  # The run may have only just begun.
        facts = read_json(folder / DATA_FILE, FORMAT)
    facts = migrate.data_facts(facts, model)
    if facts["kind"] not in get_args(ModelKind):
        raise ValueError(f"unknown kind of model {facts['kind']!r}")
    return Attempt(
        folder,
        model,
        str(facts["title"]),
        facts["kind"],
        dataset=str(config["dataset.name"]),
        setting=Setting(config["setting.max_length"], config["setting.punctuation"]).name,
        protocol=_protocol(config["protocol"]),
        split="test",
        seed=int(config["seed"]),
        synthetic=config["dataset.layout"] == "demo",
        limited=bool(config["limit_eval"]),
        config=config,
    )


def _finished(folder: Path, record: RunRecord, config: Options) -> Run:
    scores = {part: each for part in PARTS if (each := getattr(record.test, part)) is not None}
    for by_length in scores.values():
        if (by_length["all"] or {}).get(MICRO.name) is None:
            raise ValueError("there are no scores")
        for f1 in (f1 for each in by_length.values() if each for f1 in each.values()):
            if f1 is not None and not 0 <= f1 <= 100:
                raise ValueError(f"{f1:g} is not a percentage")
    vectors = record.training.notes.get("vectors")
    return Run(
        folder,
        record.model,
        record.title,
        record.kind,
        record.dataset,
        record.setting,
        _protocol(record.protocol),
        record.split,
        record.seed,
        record.synthetic,
        limited=bool(record.limit_eval),
        config=config,
        record=record,
        signature=Signature.parse(record.signature),
        scores=scores,
        epochs=finite(record.training.epochs),
        vectors=(str(vectors["name"]), str(vectors["digest"] or "")) if vectors else None,
    )


def _without_f1(record: RunRecord, name: str) -> str:
    perplexity = record.dev.get("perplexity")
    figure = "" if perplexity is None else f" (dev perplexity {perplexity:.2f})"
    return f"Left out, as it has no gold trees and so no F1: {name}{figure}"


def _group(runs: list[Run], found: RunsFolder) -> list[System]:
    experiments = defaultdict(list)
    for run in sorted(runs, key=lambda run: run.seed):
        origin = run.record.trained_on
        elsewhere = origin.group if origin and run.trained_elsewhere else None
        model = run.record.group, run.record.source, run.vectors, elsewhere
        experiments[*model, run.signature, run.split].append(run)
    seeded = [_one_for_each_seed(each, found) for each in experiments.values()]
    systems = [System(kept, _tuned_keys(kept[0], found)) for kept, _ in seeded]
    if seedless := sum(number for _, number in seeded):
        found.left_out.append(f"Left out, as further seeds of models that use none: {seedless}")
    return systems


def _one_for_each_seed(runs: list[Run], found: RunsFolder) -> tuple[list[Run], int]:
    """The runs that count, and the number of further seeds of a model that uses none."""
    seeds: dict[int | None, Run] = {}
    seedless = 0
    for run in runs:
        kept = seeds.setdefault(run.seed if run.record.uses_seed else None, run)
        is_same = all(kept.f1(p, "all", MICRO.name) == run.f1(p, "all", MICRO.name) for p in PARTS)
        if kept.seed != run.seed and is_same:
            seedless += 1
        elif kept is not run:
            other = "" if is_same else ", though its scores differ"
            found.left_out.append(
                f"Left out, as it repeats {found.name(kept.folder)}{other}: "
                f"{found.name(run.folder)}"
            )
    return list(seeds.values()), seedless


def _tuned_keys(run: Run, found: RunsFolder) -> frozenset[str]:
    """The options that a search chose. Its folder may have moved since, along with the runs."""
    matches: list[frozenset[str]] = [frozenset()]
    if run.config.get("tuned"):
        named = []
        with suppress(TreebenchError):
            named.append(Path(str(read_config(run.folder)["tuned"])))
        for path in *named, *(folder / BEST_FILE for folder in found.tunings):
            with suppress(TreebenchError, LookupError, TypeError):
                best = _read_yaml(path := path.expanduser())
                # `best.yaml` also holds the options that were fixed by hand, as in an ablation.
                searched = [f"model.{k}" for k in read_trials(path.parent)[0]["options"]]
                if best["name"] == run.model:
                    matches.append(frozenset(k for k in searched if best[k] == run.config[k]))
    return max(matches, key=len)
