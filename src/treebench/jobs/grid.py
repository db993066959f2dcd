"""Configs as the runs of a grid."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from treebench import experiment
from treebench.config import RunConfig, digest
from treebench.config.folders import data_digest, data_key
from treebench.jobs import work
from treebench.store.run_folder import is_busy
from treebench.support.errors import TreebenchError
from treebench.sweeps.execution.launchers import Needs
from treebench.sweeps.grid import Run


class Corpora:
    """Prepares each corpus once, before any job: compute nodes often cannot download."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[str, int]] = {}

    def digest(self, config: RunConfig) -> str:
        return self._facts(config)[0]

    def training_size(self, config: RunConfig) -> int:
        return self._facts(config)[1]

    def _facts(self, config: RunConfig) -> tuple[str, int]:
        if (key := data_key(config)) not in self._known:
            corpus = config.corpus()
            self._known[key] = corpus.digest, len(corpus.train)
        return self._known[key]


def as_runs(
    configs: Sequence[RunConfig], needs: Callable[[RunConfig], Needs], corpora: Corpora
) -> list[Run]:
    """A job for each config. Runs that differ only in decoding are a family, which trains once."""
    runs = []
    # A family's jobs share one inner dict, which is complete before any job is pickled.
    old_results: dict[str | None, dict[Path, str | None]] = defaultdict(dict)
    for config in configs:
        folder, family, fault = config.folder, None, None
        try:
            data = corpora.digest(config)
            family = digest([config.training_identity(), data])
            _check_result(config, data)
        except TreebenchError as error:
            fault = str(error)
        job, unwanted = partial(work.run, config.values), None
        if config.general.force:
            unwanted = old_results[family][folder] = work.result_digest(folder)
            job = partial(work.run_again, config.values, old_results[family])
        is_finished = partial(work.has_result, folder, unwanted)
        runs.append(
            Run(folder, job, needs(config), is_finished, partial(is_busy, folder), fault, family)
        )
    return runs


def _check_result(config: RunConfig, data: str) -> None:
    """Refuse to count the result of another config, or of older data, as this run's."""
    if config.general.force or not work.has_result(config.folder):
        return
    if config.general.out or data_digest(config.folder) != data:
        experiment.finished(config)
