"""What a job does. It gets resolved values, so editing a YAML file does not change the queue."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from treebench import experiment
from treebench.config import RunConfig
from treebench.store.record import is_finished
from treebench.store.run_folder import CONFIG_FILE, METRICS_FILE
from treebench.support.console import show_log
from treebench.sweeps.search.space import Options


def run(values: dict[str, Any]) -> None:
    show_log()
    experiment.run(RunConfig(values))


def run_again(values: dict[str, Any], old_results: Mapping[Path, str | None]) -> None:
    """Make a run again, for `force=true`.

    `old_results` are the results that the run's family had when the command began. If this run
    has a newer one, as after a requeue, it is done. If a sibling has, its model is reused.
    """
    show_log()
    config = RunConfig(values)
    renewed = [folder for folder, old in old_results.items() if has_result(folder, old)]
    if config.folder not in renewed:
        experiment.run(config, donors=renewed)


def run_trial(values: dict[str, Any], decoding: list[str], options: Options, folder: Path) -> float:
    """Train one trial. If it began under other `decoding` options, it goes on under those."""
    show_log()
    if decoding and (folder / CONFIG_FILE).exists():
        stored = RunConfig.stored(folder).values["model"]
        options = options | {key: stored[key] for key in decoding if key in stored}
    return experiment.run_trial(with_options(values, options, out=str(folder)))


def with_options(values: dict[str, Any], options: Options, **general: Any) -> RunConfig:
    return RunConfig({**values, **general, "model": {**values["model"], **options}})


def result_digest(folder: Path) -> str | None:
    """A digest of the record, which tells one result from the next since their timings differ."""
    try:
        return hashlib.sha256((folder / METRICS_FILE).read_bytes()).hexdigest()
    except FileNotFoundError:
        return None


def has_result(folder: Path, unwanted: str | None = None) -> bool:
    return is_finished(folder) and (unwanted is None or result_digest(folder) != unwanted)
