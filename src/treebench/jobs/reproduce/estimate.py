"""The totals of a dry run: how much is left to do, and roughly how long it would take here.

A run's cost is its model's cost for each word, times the words that it trains on, scaled by this
machine's speed. A finished run of the same row, which shows the real cost, replaces that estimate.
"""

import statistics
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from treebench.config import RunConfig
from treebench.data.treebanks.download import local_root
from treebench.store.record import is_finished, read_record
from treebench.support.errors import TreebenchError


class Cost(NamedTuple):
    """CPU seconds of a whole run at the default options, for each 1,000 training words."""

    training: float
    training_short: float | None = None
    """The cost in a setting of up to 10 words, where that has been measured."""
    parsing: float = 0
    """The test set's part, where that is large. `train_trees` does not lessen it."""


# From the runs on Keyaki in results/records, or else from the time of a few updates.
_COSTS = {
    **dict.fromkeys(("branch", "lbranch", "rbranch", "random", "ubound"), Cost(0)),
    "lean_pcfg": Cost(0.15, parsing=0.03),
    "ccl": Cost(0.003),
    "upparse": Cost(0.006),
    "ccm": Cost(0.025, 0.015),
    "feature_ccm": Cost(0.045, 0.025),
    "udop": Cost(0.02, parsing=0.025),
    "depth_pcfg": Cost(25, 7),
    "npcfg": Cost(11),
    "cpcfg": Cost(42),
    "tnpcfg": Cost(34),
    "rankpcfg": Cost(540),
    "snpcfg": Cost(2300),
    "scpcfg": Cost(11_000),
    "prpn": Cost(15, 8),
    "onlstm": Cost(2700),
    "urnng": Cost(410),
    "diora": Cost(42, 5),
    "shift_reduce": Cost(1.1, parsing=0.02),
    "treebank_pcfg": Cost(0.03, parsing=0.2),
    "left_corner": Cost(0.03, parsing=0.25),
    "lr": Cost(0.03, parsing=0.25),
    "dop": Cost(0.03, parsing=0.65),
    "collins": Cost(0.05, parsing=1.4),
}
_REFERENCE_GFLOPS = 75
"""The float32 matmul rate of one core of the machines on which the costs were measured."""

# So that a dry run downloads nothing. The Penn Treebank's are scaled up from NLTK's sample.
_THOUSANDS_OF_WORDS = {
    "craft": (16, 248),
    "greynir": (6, 70),
    "icepahc": (213, 640),
    "icon": (18, 119),
    "ktb": (93, 354),
    "ptb": (39, 780),
}
"""The words in training sentences of up to 10 words, and of up to 40."""
_WORDS_PER_TREE = 15
_START_SECONDS = 5


@dataclass(frozen=True)
class Jobs:
    """The runs of one row, or the trials of one tuning run."""

    model: str
    total: int
    done: int
    wants_gpu: bool
    seconds_left: float | None
    """CPU seconds on this machine. None if there is nothing to estimate them from."""


def run_seconds(model: str, runs: Sequence[RunConfig]) -> float | None:
    """The CPU seconds of one of these runs, which differ only in their seed."""
    records = [read_record(run.folder) for run in runs if is_finished(run.folder)]
    on_cpu = [each.timing for each in records if each.training.notes.get("device", "cpu") == "cpu"]
    if on_cpu:
        return _START_SECONDS + statistics.mean(t.train_cpu_s + t.parse_cpu_s for t in on_cpu)
    config = runs[0]
    if model not in _COSTS or (words := _thousands_of_words(config)) is None:
        return None
    cost, trees = _COSTS[model], config.general.train_trees
    rate = (config.setting.max_length <= 10 and cost.training_short) or cost.training
    trained = min(words, trees * _WORDS_PER_TREE / 1000) if trees else words
    if (epochs := config.trainer.max_epochs) and hasattr(config.parser_class, "epochs"):
        rate *= min(1, epochs / config.parser_class.epochs)  # type: ignore[union-attr]
    seconds = (rate * trained + cost.parsing * words) * _REFERENCE_GFLOPS / _gflops()
    return _START_SECONDS + min(seconds, 60 * (config.trainer.max_minutes or seconds))


def totals(jobs: Sequence[Jobs], cores: int, why_no_gpu: str | None) -> list[str]:
    """The last lines of a dry run. `why_no_gpu` is None if the jobs would get a GPU."""
    total, done = sum(each.total for each in jobs), sum(each.done for each in jobs)
    lines = [f"jobs: {total:,}, of which {done:,} done and {total - done:,} to do"]
    left = [each for each in jobs if each.done < each.total]
    on_gpu = [each for each in left if each.wants_gpu]
    on_cpu = left if why_no_gpu else [each for each in left if not each.wants_gpu]
    if known := [each.seconds_left for each in on_cpu if each.seconds_left is not None]:
        hours = sum(known) / 3600
        at_once = min(cores, sum(each.total - each.done for each in on_cpu))
        lines.append(
            f"estimate: {_rounded(hours)} CPU hours, or {_rounded(hours / at_once)} hours on this "
            f"machine with {at_once} at a time; expect to be out by a factor of two or three"
        )
    if unknown := [each for each in on_cpu if each.seconds_left is None]:
        lines.append(f"not estimated until one of its runs has finished: {_models(unknown)}")
    if on_gpu and why_no_gpu:
        hours = sum(each.seconds_left or 0 for each in on_gpu) / 3600
        share = f", for {_rounded(hours)} of those hours" if hours else ""
        lines.append(
            f"no GPU: {why_no_gpu}. The jobs of {_models(on_gpu)} are made for one, and would run "
            f"on the CPU{share}. Add --slurm, or leave them out with --models"
        )
    elif on_gpu:
        lines.append(
            f"on a GPU, and so not estimated: {_models(on_gpu)}; treebench doctor times them"
        )
    return lines


def _thousands_of_words(config: RunConfig) -> float | None:
    treebank = config.treebank
    if treebank.name in _THOUSANDS_OF_WORDS and not treebank.text:
        return _THOUSANDS_OF_WORDS[treebank.name][config.setting.max_length > 10]
    with suppress(TreebenchError):
        if not treebank.download or local_root(treebank):
            return sum(map(len, config.corpus().train)) / 1000
    return None


@cache
def _gflops() -> float:
    """This machine's float32 matmul rate for each second of CPU time, at its best."""
    matrix, times = np.ones((1024, 1024), np.float32), []
    for _ in range(4):
        started = time.process_time()
        matrix @ matrix
        times.append(time.process_time() - started)
    return 2 * 1024**3 / 1e9 / max(min(times), 1e-3)


def _models(jobs: Sequence[Jobs]) -> str:
    return ", ".join(dict.fromkeys(each.model for each in jobs))


def _rounded(hours: float) -> str:
    """Two significant digits, and no less than a tenth."""
    return f"{float(f'{hours:.2g}'):,.0f}" if hours >= 10 else f"{max(hours, 0.1):.1f}"
