"""What a job does. It gets resolved values, so editing a YAML file does not change the queue."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from treebench import experiment
from treebench.config import RunConfig
from treebench.store.record import METRICS_FILE, is_finished
from treebench.support.console import show_log
from treebench.support.errors import TreebenchError
from treebench.sweeps.errors import SweepError
from treebench.sweeps.search.space import Options


def run(values: dict[str, Any]) -> None:
    with reporting():
        experiment.run(RunConfig(values))


def run_again(values: dict[str, Any], old_results: Mapping[Path, str | None]) -> None:
    """For `force=true`. `old_results` are those that this run's family had as the command began.

    A newer one is kept if it is this run's own, as after a requeue, and otherwise lends its model.
    """
    with reporting():
        config = RunConfig(values)
        renewed = [folder for folder, old in old_results.items() if has_result(folder, old)]
        if not renewed:
            experiment.run(config)
        elif config.folder not in renewed:
            experiment.discard(config)
            experiment.run(RunConfig({**values, "force": False}), donors=renewed)


def run_trial(values: dict[str, Any], decoding: list[str], options: Options, folder: Path) -> float:
    """A trial that began under other `decoding` options goes on under those."""
    with reporting():
        if decoding and (folder / "config.yaml").exists():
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


@contextmanager
def reporting() -> Iterator[None]:
    """Log to the job's output, and mark the errors that need no traceback to be understood."""
    show_log()
    try:
        yield
    except TreebenchError as error:
        raise SweepError(str(error)) from error
