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
    """For `force=true`. `old_results` are those that this run's family had as the command began.

    A newer one is kept if it is this run's own, as after a requeue, and otherwise lends its model.
    """
    show_log()
    config = RunConfig(values)
    renewed = [folder for folder, old in old_results.items() if has_result(folder, old)]
    if not renewed:
        experiment.run(config)
    elif config.folder not in renewed:
        experiment.discard(config)
        experiment.run(RunConfig({**values, "force": False}), donors=renewed)


def run_trial(values: dict[str, Any], decoding: list[str], options: Options, folder: Path) -> float:
    """A trial that began under other `decoding` options goes on under those."""
    show_log()
    if decoding and (folder / CONFIG_FILE).exists():
        stored = RunConfig.stored(folder).values["model"]
        options = options | {key: stored[key] for key in decoding if key in stored}
    return experiment.run_trial(with_options(values, options, out=str(folder)))


def with_options(values: dict[str, Any], options: Options, **general: Any) -> RunConfig:
    return RunConfig({**values, **general, "model": {**values["model"], **options}})


def result_digest(folder: Path) -> str | None:
    """Tells one result of a run from the next, as their timings differ."""
    try:
        return hashlib.sha256((folder / METRICS_FILE).read_bytes()).hexdigest()
    except FileNotFoundError:
        return None


def has_result(folder: Path, unwanted: str | None = None) -> bool:
    return is_finished(folder) and (unwanted is None or result_digest(folder) != unwanted)
