"""Choosing the next trial. Nothing is kept between calls, so a restart loses nothing."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from bayes_opt import TargetSpace
from bayes_opt.acquisition import ExpectedImprovement
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from treebench.sweeps.search.space import Options, Space

RANDOM_START = 6
"""Trials are drawn at random until this many have a result."""

NOISE = 1e-3
"""The share of the losses' variance that is put down to chance."""


def propose(
    space: Space,
    finished: Sequence[tuple[Options, float]],
    failed: Sequence[Options],
    running: Sequence[Options],
    seed: int,
) -> Options | None:
    """Untried options that promise a low loss, or None if the space has run out of them."""
    tried = [*(options for options, _ in finished), *failed, *running]
    random = np.random.RandomState([seed % 2**32, len(tried)])
    if len(finished) >= RANDOM_START:
        options = _most_promising(space, finished, failed, running, random)
        if options not in tried:
            return options
    drawn = (space.decode(random.rand(space.width).tolist()) for _ in range(2000))
    return next((options for options in drawn if options not in tried), None)


class _Rounding:
    """Predicts for a point what holds for the options that it stands for.

    Otherwise the search is drawn to the gaps between choices, which look unexplored for ever
    (Garrido-Merchán and Hernández-Lobato 2020).
    """

    def __init__(self, process: GaussianProcessRegressor, space: Space) -> None:
        self.process, self.X_train_ = process, process.X_train_
        self.levels, start = [], 0
        for dimension in space.dimensions.values():
            if values := dimension.few_values():
                axes = slice(start, start + dimension.width)
                self.levels.append((axes, np.array([dimension.encode(each) for each in values])))
            start += dimension.width

    def nearest(self, points: NDArray[Any]) -> NDArray[Any]:
        """Round the points [point, axis] to the nearest values that their options can take."""
        points = points.copy()
        for axes, levels in self.levels:
            distances = np.square(points[:, None, axes] - levels).sum(axis=2)  # [point, level]
            points[:, axes] = levels[distances.argmin(axis=1)]
        return points

    def predict(self, points: NDArray[Any], return_std: bool) -> Any:
        return self.process.predict(self.nearest(points), return_std=return_std)


def _most_promising(
    space: Space,
    finished: Sequence[tuple[Options, float]],
    failed: Sequence[Options],
    running: Sequence[Options],
    random: np.random.RandomState,
) -> Options:
    losses = np.array([loss for _, loss in finished])
    # One diverged run would otherwise flatten the differences between all the others.
    lower, upper = np.percentile(losses, [25, 75])
    if upper > lower:
        losses = np.minimum(losses, upper + 1.5 * (upper - lower))
    # The library maximises. A failure counts as the worst result so far.
    points = [space.encode(options) for options in (*(each for each, _ in finished), *failed)]
    gains = [*-losses, *[-losses.max()] * len(failed)]

    # Without bounds, the length scale collapses on a few points, and proposals become random.
    kernel = Matern(0.5, length_scale_bounds=(0.2, 5), nu=2.5)
    process = GaussianProcessRegressor(kernel, alpha=NOISE, normalize_y=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        process.fit(points, gains)
    if running:
        # Running trials are taken to end as predicted, so that none is proposed next to them.
        pending = [space.encode(options) for options in running]
        gains += list(process.predict(pending))
        process.set_params(kernel=process.kernel_, optimizer=None).fit(points + pending, gains)
        points += pending

    bounds = {f"{axis:04}": (0.0, 1.0) for axis in range(space.width)}
    cube = TargetSpace(None, bounds, allow_duplicate_points=True)
    best = int(np.argmax(gains))
    # Expected improvement needs only the best result; the process holds the others.
    cube.register(np.array(points[best]), gains[best])
    rounding = _Rounding(process, space)
    point = ExpectedImprovement(xi=0.0).suggest(
        rounding, cube, n_random=4000, n_smart=3, fit_gp=False, random_state=random
    )
    return space.decode(rounding.nearest(point[None])[0].tolist())
