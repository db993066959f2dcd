"""What training and tuning recorded along the way."""

from dataclasses import dataclass
from pathlib import Path

from treebench.eval.results.stored_run import finite
from treebench.eval.results.systems import RunsFolder, System, read_trials
from treebench.eval.tables.layout import option
from treebench.store.formats import read_json_lines
from treebench.store.run_folder import HISTORY_FILE, JOURNAL_FILE


@dataclass(frozen=True)
class Curves:
    measure: str
    by_seed: dict[int, list[tuple[float, float]]]
    """Each seed's points, as an epoch and a value."""


@dataclass(frozen=True)
class Tuning:
    name: str
    objective: str
    finished: dict[int, float]
    """The objective on dev, by trial number."""
    failed: dict[int, str]
    """The cause of each failure, by trial number."""
    open: int
    best: int | None
    """The best trial's number."""
    options: str
    """The best trial's options."""


def learning_curves(system: System, found: RunsFolder) -> Curves | None:
    measure = "loss" if system.first.record.dev.get("perplexity") is None else "perplexity"
    by_seed = {}
    for run in system.runs:
        with found.reading(path := run.folder / HISTORY_FILE):
            # A user's own parser may keep no history, or one without these figures.
            records = read_json_lines(path, dict)
            points = [
                (finite(each["epoch"]), finite(each["dev"][measure]))
                for each in records
                if each.get("dev", {}).get(measure) is not None
            ]
            if points:
                by_seed[run.seed] = points
    return Curves(measure, by_seed) if by_seed else None


def read_tunings(found: RunsFolder) -> list[Tuning]:
    tunings = []
    for folder in found.tunings:
        with found.reading(folder / JOURNAL_FILE):
            tunings.append(_tuning(folder, found.name(folder)))
    return tunings


def _tuning(folder: Path, name: str) -> Tuning:
    trials = {int(trial["number"]): trial for trial in read_trials(folder)}
    finished, failed = {}, {}
    for number, trial in sorted(trials.items()):
        if trial["status"] == "finished":
            finished[number] = finite(trial["value"])
        elif trial["status"] == "failed":
            failed[number] = str(trial["error"])
    best = min(finished, key=finished.__getitem__, default=None)
    chosen = {} if best is None else trials[best]["options"]
    options = ", ".join(option(*item) for item in chosen.items())
    objective = next((each["objective"] for each in trials.values()), "perplexity")
    under_way = len(trials) - len(finished) - len(failed)
    return Tuning(name, str(objective), finished, failed, under_way, best, options)
