"""Is the difference between two systems more than luck?

With one run on each side, the luck is that of the test set. Sentences are the unit of both tests:
the paired bootstrap for an interval, and for a p-value randomisation, which swaps the two systems'
trees sentence by sentence. With several runs on a side, the luck of the seeds is added.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from treebench.eval.metrics import METRICS
from treebench.eval.scores import Tally

Floats = NDArray[np.float64]

CONFIDENCE = 95
_CELLS = 1 << 19
"""Samples × sentences drawn at once."""
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Difference:
    """Two systems' F1 in percent, and the confidence interval of their difference."""

    a: float
    b: float
    difference: float
    """A's score minus B's."""
    low: float
    high: float
    p_value: float
    """The two-sided p-value."""


def compare(
    a: Sequence[Tally], b: Sequence[Tally], samples: int, seed: int
) -> dict[str, Difference]:
    """Each metric's difference, from the counts of two systems' runs on the same sentences."""
    ours, theirs = (np.stack([_fractions(run) for run in runs]) for runs in (a, b))
    generator = np.random.default_rng(seed)
    f1_a, f1_b = _f1(ours.sum(1)).mean(0), _f1(theirs.sum(1)).mean(0)
    if len(a) == len(b) == 1:
        low, high = _interval(ours[0], theirs[0], samples, generator)
        p_values = _p_values(ours[0], theirs[0], samples, generator)
    else:
        errors = np.abs(_errors(ours, theirs, samples, generator))
        margin = np.percentile(errors, CONFIDENCE, axis=0, method="weibull")
        low, high = f1_a - f1_b - margin, f1_a - f1_b + margin
        p_values = ((errors >= np.abs(f1_a - f1_b) - _ROUNDING).sum(0) + 1) / (samples + 1)
    columns = f1_a, f1_b, f1_a - f1_b, low, high, p_values
    return {
        name: Difference(*(float(column[index]) for column in columns))
        for index, (name, metric) in enumerate(METRICS.items())
        if any(a[0].matches(metric))
    }


def _fractions(tally: Tally) -> Floats:
    """[sentence, 2 × metric]: every metric is a ratio of sums. Numerators, then denominators."""
    fractions = [
        [metric.fraction(match) if match else (0, 0) for match in tally.matches(metric)]
        for metric in METRICS.values()
    ]
    return np.array(fractions, np.float64).transpose(1, 2, 0).reshape(len(tally), -1)


def _f1(sums: Floats) -> Floats:
    """[…, 2 × metric] to […, metric]."""
    above, below = np.split(sums, 2, axis=-1)
    return np.where(below > 0, above / np.maximum(below, 1), 100.0)


def _chunks(samples: int, sentences: int) -> Iterator[range]:
    step = max(1, _CELLS // max(sentences, 1))
    return (range(start, min(start + step, samples)) for start in range(0, samples, step))


def _interval(a: Floats, b: Floats, samples: int, generator: np.random.Generator) -> Floats:
    """[2, metric]: percentiles of the difference over test sets drawn with replacement."""
    size = len(a)
    both = np.hstack([a, b])
    differences = []
    for chunk in _chunks(samples, size):
        drawn = generator.integers(size, size=(len(chunk), size))
        drawn += size * np.arange(len(chunk))[:, None]
        times = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
        ours, theirs = np.split(times.astype(np.float64) @ both, 2, axis=1)
        differences.append(_f1(ours) - _f1(theirs))
    tail = (100 - CONFIDENCE) / 2
    # This method takes rank p × (samples + 1). The default's interval is too narrow.
    return np.percentile(np.concatenate(differences), [tail, 100 - tail], axis=0, method="weibull")


def _p_values(a: Floats, b: Floats, samples: int, generator: np.random.Generator) -> Floats:
    """[metric]: the share of swaps that give a difference at least as large as the real one."""
    sum_a, sum_b = a.sum(0), b.sum(0)
    observed = np.abs(_f1(sum_a) - _f1(sum_b))
    shifts = (b - a)[(a != b).any(axis=1)]
    size = len(shifts)
    is_exact = 2**size <= samples
    extreme = np.zeros(len(METRICS))
    for chunk in _chunks(2**size if is_exact else samples, size):
        if is_exact:
            swapped = np.array(chunk)[:, None] >> np.arange(size) & 1
        else:
            swapped = generator.integers(2, size=(len(chunk), size), dtype=np.bool_)
        moved = swapped.astype(np.float64) @ shifts
        extreme += (np.abs(_f1(sum_a + moved) - _f1(sum_b - moved)) >= observed - _ROUNDING).sum(0)
    # Among random swaps the real assignment counts too, so that p is never 0.
    return extreme / (1 << size) if is_exact else (extreme + 1) / (samples + 1)


def _errors(a: Floats, b: Floats, samples: int, generator: np.random.Generator) -> Floats:
    """[sample, metric]: how far luck alone might move the difference of the mean F1s.

    `a` and `b` are [run, sentence, 2 × metric]. Seeds and sentences are crossed random effects.
    Drawing from so few seeds, as a bootstrap would, understates their spread and rejects too
    often. So each source of luck is drawn from Student's t with its own degrees of freedom.
    """
    size = a.shape[1]
    sides = _sentence_scores(a), _sentence_scores(b)
    by_sentence = _variance(sides[0].mean(0) - sides[1].mean(0)) / size
    errors = np.zeros((samples, len(METRICS)))
    for scores in sides:
        if (runs := len(scores)) > 1:
            by_seed = _variance(scores.mean(1)) / runs
            errors += np.sqrt(by_seed) * generator.standard_t(runs - 1, (samples, 1))
            # The luck of one seed on one sentence is in both variances, and must count once.
            residuals = scores - scores.mean(1, keepdims=True)
            by_sentence -= _variance(residuals).sum(0) / max(size - 1, 1) / (runs * size)
    spread = np.sqrt(np.maximum(by_sentence, 0))
    errors += spread * generator.standard_t(max(size - 1, 1), (samples, 1))
    return errors


def _sentence_scores(fractions: Floats) -> Floats:
    """[run, sentence, metric]: values whose mean is a run's F1, and moves as that F1 would."""
    above, below = np.split(fractions, 2, axis=-1)
    f1 = _f1(fractions.sum(1, keepdims=True))
    scores: Floats = f1 + (above - f1 * below) / np.maximum(below.mean(1, keepdims=True), _ROUNDING)
    return scores


def _variance(values: Floats) -> Floats:
    """The sample variance along the first axis, or 0 for a single value."""
    variance: Floats = values.var(0, ddof=min(1, len(values) - 1))
    return variance
