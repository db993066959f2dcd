"""The tuner against random search, on the six-dimensional Hartmann function.

The real tuning loop runs on a pretend cluster, where trials take unequal times and so end out of
order. `python -m benchmarks.tuning` fails unless the tuner is significantly better.
"""

import heapq
import math
import random
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.stats import wilcoxon

from benchmarks.measure import Figure
from treebench.sweeps.execution.pool import Job, Pool
from treebench.sweeps.execution.worker import Report
from treebench.sweeps.search.space import Options, Range, Space
from treebench.sweeps.search.tuning import Budget, Search, Tuning

SEEDS, TRIALS, IN_FLIGHT = 20, 40, 4
SPACE = Space({f"x{axis}": Range(0, 1) for axis in range(6)})

# Dixon and Szegő (1978). Four wells, [well, axis].
MINIMUM = -3.32237
DEPTHS = np.array([1, 1.2, 3, 3.2])
STEEPNESS = np.array(
    [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
)
CENTRES = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)


def hartmann(options: Options) -> float:
    point = np.array(SPACE.encode(options))
    return float(-DEPTHS @ np.exp(-(STEEPNESS * (point - CENTRES) ** 2).sum(axis=1)))


class PretendCluster(Pool):
    def __init__(self, rng: random.Random) -> None:
        self.rng, self.now = rng, 0.0
        self.ends: list[tuple[float, Job]] = []

    def add(self, job: Job) -> None:
        heapq.heappush(self.ends, (self.now + self.rng.lognormvariate(0, 0.5), job))

    def run(self) -> None:
        while self.ends:
            self.now, job = heapq.heappop(self.ends)
            job.end(Report(value=job.work()))


def compare(seed: int) -> tuple[float, float]:
    """How far above the minimum the tuner and random search end, from the same first point."""
    rng = random.Random(seed)
    drawn = [SPACE.decode([rng.random() for _ in range(6)]) for _ in range(TRIALS)]

    def perplexity(options: Options, folder: Path) -> float:
        return math.exp(hartmann(options))

    with tempfile.TemporaryDirectory() as folder:
        cluster = PretendCluster(rng)
        search = Search(Path(folder), "hartmann", SPACE, drawn[0], perplexity, seed=seed)
        tuning = Tuning(search, Budget(TRIALS, None, IN_FLIGHT), cluster, lambda _: None)
        cluster.run()
    tuned = min(hartmann(trial.options) for trial in tuning.trials)
    return tuned - MINIMUM, min(map(hartmann, drawn)) - MINIMUM


def contest() -> tuple[Figure, float]:
    """The result, and the p-value of the tuner being no better."""
    started = time.process_time()
    tuned, drawn = np.array([compare(seed) for seed in range(SEEDS)]).T
    p = float(wilcoxon(tuned, drawn, alternative="less").pvalue)
    note = (
        f"median regret {np.median(tuned):.2f}, against {np.median(drawn):.2f} for random search; "
        f"better on {(tuned < drawn).sum()} of {SEEDS} seeds (Wilcoxon p = {p:.1g})"
    )
    work = f"Tuning Hartmann-6, {TRIALS} trials, {IN_FLIGHT} in flight"
    return Figure(work, "trials", SEEDS * TRIALS / (time.process_time() - started), note=note), p


def measure() -> list[Figure]:
    return [contest()[0]]


if __name__ == "__main__":
    figure, p = contest()
    print(f"{figure.work}: {figure.note}; {figure.rate:.0f} trials per CPU second")
    sys.exit(p >= 0.01)
