"""What training and tuning recorded along the way."""

from dataclasses import dataclass
from pathlib import Path

from treebench.data.files import check_format
from treebench.data.records import FORMAT
from treebench.eval.runs import JOURNAL, RunsFolder, System, finite, read_records
from treebench.eval.tables.layout import option


@dataclass(frozen=True)
class Curves:
    measure: str
    by_seed: dict[int, list[tuple[float, float]]]
    """Epoch and value."""


@dataclass(frozen=True)
class Tuning:
    name: str
    finished: dict[int, float]
    """Dev perplexity by trial number."""
    failed: dict[int, str]
    """The cause, by trial number."""
    open: int
    best: str
    """The best trial's options."""


def learning_curves(system: System, found: RunsFolder) -> Curves | None:
    measure = "loss" if system.first.perplexity is None else "perplexity"
    by_seed = {}
    for run in system.runs:
        with found.reading(path := run.folder / "history.jsonl"):
            # A user's own parser may keep no history, or one without these figures.
            records = read_records(path) if path.exists() else []
            points = [
                (finite(each["epoch"]), finite(each["dev"][measure]))
                for each in records
                if measure in each.get("dev", {})
            ]
            if points:
                by_seed[run.seed] = points
    return Curves(measure, by_seed) if by_seed else None


def read_tunings(found: RunsFolder) -> list[Tuning]:
    tunings = []
    for folder in found.tunings:
        with found.reading(folder / JOURNAL):
            tunings.append(_tuning(folder / JOURNAL, found.name(folder)))
    return tunings


def _tuning(journal: Path, name: str) -> Tuning:
    trials = {}
    for record in read_records(journal):
        check_format(journal, record.get("format"), FORMAT)
        trials[int(record["number"])] = record
    finished, failed = {}, {}
    for number, trial in sorted(trials.items()):
        if trial["status"] == "finished":
            finished[number] = finite(trial["perplexity"])
        elif trial["status"] == "failed":
            failed[number] = str(trial["error"])
    options = trials[min(finished, key=finished.__getitem__)]["options"] if finished else {}
    best = ", ".join(option(*item) for item in options.items())
    return Tuning(name, finished, failed, len(trials) - len(finished) - len(failed), best)
