"""What all benchmarks share. Each module here has `measure() -> list[Figure]`.

Everything runs on one thread and is timed in CPU seconds, beside the matmul rate of the same run.
"""

import importlib
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from treebench.config import compose
from treebench.data.prepare.corpus import Corpus, prepare
from treebench.data.trees.tree import Sentence

# The peak of a child is at least its parent's size at the fork, so a small process starts it.
_TIMER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
per_megabyte = 2**20 if sys.platform == "darwin" else 2**10
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / per_megabyte)
"""


@dataclass(frozen=True)
class Figure:
    work: str
    unit: str
    """What is counted per CPU second."""
    rate: float
    _: KW_ONLY
    flops: float | None = None
    """Floating-point operations in our matrix products, for each unit."""
    note: str = ""


def figures_of(benchmark: str) -> list[Figure]:
    figures: list[Figure] = importlib.import_module(f"benchmarks.{benchmark}").measure()
    return figures


@cache
def matmul_gflops() -> float:
    """The rate of `torch.mm` on float32 matrices of side 1024, at its best."""
    import torch

    torch.set_num_threads(1)
    matrix = torch.randn(1024, 1024)
    return 2 * 1024**3 / 1e9 / min(cpu_seconds(lambda: matrix @ matrix) for _ in range(15))


def precisions() -> list[str]:
    """bf16 only where the CPU has it. Emulated, it is slower than fp32."""
    import torch

    native = any(has for name, has in torch.cpu.get_capabilities().items() if "bf16" in name)
    return ["fp32", "bf16"] if native else ["fp32"]


def cpu_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def command_cost(*arguments: str | Path) -> tuple[float, float]:
    """The CPU seconds and peak megabytes of a new Python process with these arguments."""
    command = [sys.executable, "-c", _TIMER, sys.executable, *arguments]
    printed = subprocess.check_output(command, env=os.environ | {"OMP_NUM_THREADS": "1"})
    seconds, megabytes = map(float, printed.split())
    return seconds, megabytes


def load(*overrides: str) -> tuple[Any, Corpus]:
    """An untrained parser at its default size, and `ktb_len40_nopunct` unless overridden."""
    config = compose(["data=ktb_len40_nopunct", "device=cpu", "threads=1", *overrides])
    corpus = prepare(config.treebank, config.setting, config.general.protocol)
    return config.build_parser(), corpus


def training_rate(parser: Any, train: Sequence[Sentence], samples: int) -> float:
    """Sentences per CPU second over an epoch of an initialised neural parser.

    It times full updates on batches evenly spaced through the epoch's, sorted by size. Each counts
    with the better of two times, since the first pass also pays for growing the heap.
    """
    from treebench.parsers.shared.neural.device import computing
    from treebench.parsers.shared.neural.model import Position
    from treebench.parsers.shared.neural.trainer import Trainer

    usable = parser.usable(train, "training")
    batches = [[usable[i] for i in batch] for batch in parser.batches(usable, 0, random.Random(0))]
    batches.sort(key=lambda batch: sum(map(len, batch)))
    chosen = [batches[int((number + 0.5) * len(batches) / samples)] for number in range(samples)]
    with computing(parser.runtime):
        trainer = Trainer(parser)
        steps = [partial(trainer.step, batch, Position(0, 0.5)) for batch in chosen]
        first, second = ([cpu_seconds(step) for step in steps] for _ in range(2))
    return sum(map(len, batches)) / len(batches) * samples / sum(map(min, first, second))


def table(figures: Sequence[Figure]) -> str:
    gflops = matmul_gflops()
    lines = [
        f"Float32 matmul rate of this run: {gflops:.0f} GFLOP/s.",
        "",
        "| work | per CPU second | share of matmul rate | note |",
        "|---|---|--:|---|",
    ]
    for figure in figures:
        cells = [
            figure.work,
            f"{_number(figure.rate)} {figure.unit}",
            f"{figure.flops * figure.rate / 1e9 / gflops:.0%}" if figure.flops else "",
            figure.note,
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
