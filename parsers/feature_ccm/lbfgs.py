"""Maximising by L-BFGS with a backtracking line search.

Which local optimum it reaches depends on these details, so they are fixed here and not left to a
library's version. Sums are compiled here too, since those of BLAS vary with its threads.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from treebench.parsers.shared.compiled import cached

Vector = NDArray[np.float64]
Objective = Callable[[Vector], tuple[float, Vector]]
"""Gives the value at a point, and the gradient there."""

_MEMORY = 10
_ARMIJO_CONSTANT = 1e-4
_MOST_HALVINGS = 30


@cached(fastmath={"reassoc"})
def dot(one: Vector, other: Vector) -> float:
    total = 0.0
    for index in range(len(one)):
        total += one[index] * other[index]
    return total


@cached()
def add_multiple(target: Vector, factor: float, added: Vector) -> None:
    for index in range(len(target)):
        target[index] += factor * added[index]


@cached(fastmath={"reassoc"})
def _add_then_dot(target: Vector, factor: float, added: Vector, other: Vector) -> float:
    """`add_multiple` and then `dot`, in one pass, since the time goes on reading memory."""
    total = 0.0
    for index in range(len(target)):
        target[index] += factor * added[index]
        total += target[index] * other[index]
    return total


def maximise(objective: Objective, point: Vector) -> Iterator[tuple[Vector, float]]:
    """L-BFGS: yield the start and then each iterate, with their values, until no step gains."""
    value, gradient = objective(point)
    # Each entry has a step s, the gradient's decrease y over it, and the curvature s · y.
    pairs: deque[tuple[Vector, Vector, float]] = deque(maxlen=_MEMORY)
    while True:
        yield point, value
        step = _direction(gradient, pairs)
        predicted_rise = dot(gradient, step)
        if not predicted_rise > 0:
            return
        for _ in range(_MOST_HALVINGS):
            new_point = point + step
            new_value, new_gradient = objective(new_point)
            if math.isfinite(new_value) and new_value >= value + _ARMIJO_CONSTANT * predicted_rise:
                break
            step /= 2
            predicted_rise /= 2
        else:
            return
        gradient -= new_gradient
        if (curvature := dot(step, gradient)) > 0:
            pairs.append((step, gradient, curvature))
        point, value, gradient = new_point, new_value, new_gradient


def _direction(gradient: Vector, pairs: deque[tuple[Vector, Vector, float]]) -> Vector:
    """The two-loop recursion."""
    if not pairs:
        return gradient / (math.sqrt(dot(gradient, gradient)) or 1)
    steps, changes, curvatures = zip(*pairs, strict=True)
    direction = gradient.copy()
    alphas = [0.0] * len(pairs)
    product = dot(steps[-1], direction)
    for n in reversed(range(len(pairs))):
        alphas[n] = product / curvatures[n]
        product = _add_then_dot(
            direction, -alphas[n], changes[n], steps[n - 1] if n else changes[0]
        )
    scale = curvatures[-1] / dot(changes[-1], changes[-1])
    direction *= scale
    product *= scale
    for n, upcoming in enumerate([*changes[1:], steps[-1]]):
        product = _add_then_dot(direction, alphas[n] - product / curvatures[n], steps[n], upcoming)
    return direction
