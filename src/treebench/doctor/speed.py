"""How fast a model trains, and how much memory it takes, from a few of its steps."""

import random
import statistics
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import psutil
import torch

from treebench.data.trees.tree import Sentence
from treebench.parsers.shared.neural.device import computing
from treebench.parsers.shared.neural.model import Position
from treebench.parsers.shared.neural.parser import NeuralParser
from treebench.parsers.shared.neural.trainer import Trainer
from treebench.support.errors import TreebenchError

_TIMED_STEPS = {"cpu": 3, "cuda": 10}


@dataclass(frozen=True)
class Speed:
    model: str
    parameters: int
    sentences_per_s: float
    peak_gb: float
    epochs: int
    hours: float
    """The hours that the steps of all epochs take, without validation."""


def measure_speed(name: str, parser: NeuralParser[Any], train: Sequence[Sentence]) -> Speed:
    """Time steps that are evenly spread over the last epoch's batches, sorted by size."""
    usable = parser.usable(train, "training")
    parser.initialise(train)
    with computing(parser.runtime):
        trainer = Trainer(parser)
        epochs, count = trainer.budget.epochs, _TIMED_STEPS[parser.device.type]
        indices = parser.batches(usable, epochs - 1, random.Random(0))
        if not indices:
            raise TreebenchError("no training sentence suits this model")
        batches = [[usable[index] for index in batch] for batch in indices]
        batches.sort(key=lambda batch: sum(len(sentence) ** 2 for sentence in batch))

        def step(batch: Sequence[Sentence]) -> float:
            started = time.perf_counter()
            trainer.step(batch, Position(epochs - 1, 0.5))
            if parser.device.type == "cuda":
                torch.cuda.synchronize(parser.device)
            return time.perf_counter() - started

        # The first step makes the optimisers' state. The second leaves the heap at its full size.
        step(batches[0][:2])
        peak = _peak_bytes(parser.device, lambda: step(batches[-1]))
        chosen = (batches[int((number + 0.5) * len(batches) / count)] for number in range(count))
        epoch_s = statistics.mean(map(step, chosen)) * len(batches)
    return Speed(
        name,
        parameters=sum(parameter.numel() for parameter in parser.network.parameters()),
        sentences_per_s=sum(map(len, batches)) / epoch_s,
        peak_gb=peak / 2**30,
        epochs=epochs,
        hours=epochs * epoch_s / 3600,
    )


def _peak_bytes(device: torch.device, work: Callable[[], object]) -> int:
    """What torch holds of a GPU's memory, or else what this process holds of the machine's."""
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
        work()
        return torch.cuda.max_memory_reserved(device)
    # The system's own peak is for the life of the process, and so for the largest model so far.
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.02):
            sizes.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        work()
    finally:
        done.set()
        watcher.join()
    return int(max(sizes))
