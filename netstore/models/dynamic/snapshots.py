"""Rates in continuous time from snapshots at any spacing, by the two-state chain's exact likelihood.

Over a gap t, a pair forgets its state with chance 1 - exp(-(a + b) t) and is then a tie with chance
a / (a + b), so that changes between snapshots which undo each other are allowed for.
"""

import math
from collections.abc import Callable

import numpy as np

from netstore.models.dynamic.transitions import Tally, change_chances
from netstore.models.latent.bernoulli import log_likelihood
from netstore.results import Estimate

FORGETFUL = (
    "A wave says nothing of the next beyond its density, so only a lower bound on the rates is known. "
    "Observe more often, or fit steps with continuous=false."
)

#: Log-rates are searched this far below the slowest that the data could show.
_FLOOR = 20.0


def _log_likelihood(tally: Tally, log_form: np.ndarray, log_dissolve: np.ndarray) -> np.ndarray:
    form, dissolve = change_chances(np.exp(log_form)[..., None], np.exp(log_dissolve)[..., None], tally.gaps)
    each = log_likelihood(tally.formed, tally.absent, form) + log_likelihood(
        tally.dissolved, tally.present, dissolve
    )
    return each.sum(axis=-1)


def _peak(
    function: Callable[[np.ndarray], np.ndarray], low: np.ndarray, high: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where functions with one peak are highest, and their values. Each entry of `low` is one search.

    A grid is narrowed around its best point, which is safe on the flat tails that these likelihoods have.
    """
    grid = np.linspace(0, 1, 33)
    for _ in range(7):
        points = low[..., None] + (high - low)[..., None] * grid
        values = function(points)
        best = np.take_along_axis(points, values.argmax(axis=-1)[..., None], -1)[..., 0]
        width = (high - low) / (len(grid) - 1)
        low, high = best - width, best + width
    return best, values.max(axis=-1)


def _range(tally: Tally) -> tuple[float, float]:
    """Log-rates between which the likelihood reaches its limits at zero and at infinity."""
    exposure = (tally.absent + tally.present) @ tally.gaps
    return -math.log(exposure) - _FLOOR, math.log(100 / tally.gaps.min())


def _estimate(profile: Callable[[np.ndarray], np.ndarray], low: float, high: float, level: float) -> Estimate:
    """A rate and its likelihood interval, from the profile log-likelihood of its logarithm."""
    at, top = (float(part) for part in _peak(profile, np.array(low), np.array(high)))
    drop = (Estimate.wald(0, 1, level).high or 0.0) ** 2 / 2
    at_zero, at_infinity = top - profile(np.array([low, high]))
    slack = 1e-6 + 1e-12 * abs(top)
    if max(at_zero, at_infinity) < slack:
        return Estimate(None, None, 0.0, math.inf)
    inner, outer = np.array([at, at]), np.array([low, high])
    for _ in range(7):
        points = np.linspace(inner, outer, 17, axis=-1)
        last = np.minimum((profile(points) >= top - drop).sum(axis=-1), 16)
        inner, outer = points[[0, 1], last - 1], points[[0, 1], last]
    lower, upper = np.where([at_zero > drop, at_infinity > drop], np.exp(inner), [0, math.inf]).tolist()
    if min(at_zero, at_infinity) < slack:
        return Estimate(0.0 if at_zero < slack else math.inf, None, lower, upper)
    step = min(at - inner[0], 1.0) / 20
    curvature = (2 * top - profile(np.array([at - step, at + step])).sum()) / step**2
    return Estimate(
        math.exp(at), math.exp(at) / math.sqrt(curvature) if curvature > 0 else None, lower, upper
    )


def flip_rate(tally: Tally, level: float) -> Estimate:
    """The rate of a pair that flips whatever its state, from one cell's counts."""
    return _estimate(lambda log_rate: _log_likelihood(tally, log_rate, log_rate), *_range(tally), level)


def rewiring_rates(tally: Tally, level: float) -> tuple[Estimate, Estimate]:
    """The rates of forming and of dissolving, from one cell's counts."""
    low, high = _range(tally)

    def profiled(own: Tally) -> Estimate:
        def profile(log_form: np.ndarray) -> np.ndarray:
            # The other rate must be free to keep any ratio to this one.
            ends = np.full(log_form.shape, low), np.full(log_form.shape, 2 * high - low)
            return _peak(lambda other: _log_likelihood(own, log_form[..., None], other), *ends)[1]

        return _estimate(profile, low, high, level)

    mirrored = Tally(tally.gaps, tally.present, tally.absent, tally.dissolved, tally.formed)
    return profiled(tally), profiled(mirrored)
