"""Indirect inference: the parameters whose simulations look like the data (Gourieroux and others 1993).

Statistics are simulated at points scattered about the current estimate and regressed on the parameters.
The estimate moves to the generalised least squares match, and the scatter narrows, until it settles.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from netstore.errors import FitError
from netstore.inference.replicates import replicate

#: Statistics at a point of the parameter space, given a seed. None where no such sample could be drawn.
Simulator = Callable[[np.ndarray, int], np.ndarray | None]

_SEARCH_DRAWS = 40
_ROUNDS = 10
#: Points are scattered this many standard errors about the estimate.
_REACH = 3.0


@dataclass(frozen=True)
class Match:
    """The matching point, and how well the statistics could all be matched at once."""

    point: np.ndarray
    covariance: np.ndarray
    p_value: float
    simulations: int


@dataclass(frozen=True)
class _Scatter:
    simulate: Simulator
    low: np.ndarray
    high: np.ndarray

    def __call__(self, seed: int) -> tuple[np.ndarray, np.ndarray | None]:
        point = np.random.default_rng([seed, 1]).uniform(self.low, self.high)
        return point, self.simulate(point, seed)


def match(
    simulate: Simulator,
    observed: np.ndarray,
    start: np.ndarray,
    reach: np.ndarray,
    bounds: tuple[np.ndarray, np.ndarray],
    *,
    simulations: int,
    seed: int,
) -> Match:
    """Search from within `reach` of `start`, and then spend `simulations` on the answer."""
    point, used = np.clip(start, *bounds), 0

    def fitted(count: int, turn: int) -> Match:
        scatter = _Scatter(simulate, *(np.clip(point + side * reach, *bounds) for side in (-1, 1)))
        return _regress(
            replicate(scatter, count, [seed, turn], description="Simulating the scheme"), observed
        )

    for turn in range(_ROUNDS):
        found, used = fitted(_SEARCH_DRAWS, turn), used + _SEARCH_DRAWS
        step = np.clip(found.point, *bounds) - point
        wanted = _REACH * np.sqrt(np.diag(found.covariance))
        settled = (abs(step) < reach).all() and (wanted > reach / 3).all()
        point = point + step.clip(-1.5 * reach, 1.5 * reach)
        reach = np.maximum(wanted, abs(step) / 3).clip(reach / 4, 1.5 * reach)
        if settled:
            break
    found = fitted(simulations, _ROUNDS)
    answer = np.clip(found.point, *bounds)
    if (abs(answer - point) > 2 * reach).any():
        raise FitError("The search by simulation did not settle: no parameters give samples like this one.")
    return Match(answer, found.covariance, found.p_value, used + simulations)


def _regress(draws: list[tuple[np.ndarray, np.ndarray | None]], observed: np.ndarray) -> Match:
    kept = [(point, values) for point, values in draws if values is not None]
    if len(kept) < len(observed) + 10:
        raise FitError("Too few simulated populations were large enough to be sampled as this one was.")
    points, values = map(np.array, zip(*kept, strict=True))
    varied = values.std(axis=0) > 1e-9
    values, observed, centre = values[:, varied], observed[varied], points.mean(axis=0)
    scale, (n, unknowns) = values.std(axis=0), points.shape
    values, gap = (values - values.mean(axis=0)) / scale, (observed - values.mean(axis=0)) / scale
    slopes = np.linalg.lstsq(points - centre, values)[0]
    residuals = values - (points - centre) @ slopes
    freedom, spare = n - unknowns - 1, len(gap) - unknowns
    if spare < 0:
        raise FitError("The sample is too small to say anything of the parameters.")
    weight = np.linalg.inv(residuals.T @ residuals / freedom + 1e-6 * np.eye(len(gap)))
    covariance = np.linalg.pinv(slopes @ weight @ slopes.T)
    shift = covariance @ slopes @ weight @ gap
    misfit = float((gap - shift @ slopes) @ weight @ (gap - shift @ slopes))
    p_value = (
        float(fdtrc(spare, freedom - spare + 1, misfit * (freedom - spare + 1) / (spare * freedom)))
        if spare
        else 1.0
    )
    # The weights are themselves estimated, and a poor match widens the error as overdispersion does.
    covariance *= (freedom / (freedom - spare)) ** 2 * (1 + 1 / n) * (misfit / spare if p_value < 0.01 else 1)
    return Match(centre + shift, covariance, p_value, n)
