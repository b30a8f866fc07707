"""Intervals for shares, rates, profile likelihoods and posterior draws."""

import math
from collections.abc import Callable

import numpy as np

from netstore.core.results import Estimate
from netstore.numerics.univariate import find_root


def critical_value(level: float) -> float:
    """The normal critical value of a two-sided interval: 1.96 at the level 0.95."""
    return Estimate.wald(0, 1, level).high or 0.0


def wilson(share: float, trials: float, z: float) -> Estimate:
    """A share with Wilson's score interval of `z` standard errors, which is not empty at 0 or at 1."""
    centre = (share * trials + z * z / 2) / (trials + z * z)
    half = z * math.sqrt(trials * share * (1 - share) + z * z / 4) / (trials + z * z)
    low, high = (0.0 if share == 0 else centre - half), (1.0 if share == 1 else centre + half)
    return Estimate(share, math.sqrt(share * (1 - share) / trials), float(low), float(high))


def proportion(count: float, trials: float, level: float) -> Estimate:
    """The share of successes among trials, with Wilson's interval."""
    if trials <= 0:
        return Estimate(None, None, 0.0, 1.0)
    return wilson(min(1.0, float(count / trials)), trials, critical_value(level))


def _logit(p: float | None) -> float | None:
    if p is None:
        return None
    return math.copysign(math.inf, p - 0.5) if p in (0, 1) else math.log(p / (1 - p))


def log_odds(count: float, trials: float, level: float) -> Estimate:
    """The log-odds of a share, with its standard error and the image of Wilson's interval."""
    share = proportion(count, trials, level)
    se = math.sqrt(1 / count + 1 / (trials - count)) if 0 < count < trials else None
    return Estimate(_logit(share.estimate), se, _logit(share.low), _logit(share.high))


def poisson_rate(count: float, exposure: float, level: float) -> Estimate:
    """Events for each unit of exposure, with the score interval."""
    if exposure <= 0:
        return Estimate(None, None, 0.0, math.inf)
    z = critical_value(level)
    centre, half = count + z * z / 2, z * math.sqrt(count + z * z / 4)
    low = max(0.0, centre - half) if count else 0.0
    return Estimate(*(float(part / exposure) for part in (count, math.sqrt(count), low, centre + half)))


def bounded_extents(
    correlations: np.ndarray, below: np.ndarray, above: np.ndarray, level: float
) -> np.ndarray:
    """How many standard errors each normal interval extends down (row 0) and up (row 1).

    Estimate `j` is `below[j]` and `above[j]` standard errors from the ends of its range. An interval is the
    projection of the confidence ellipsoid, cut by whichever such end shortens it most. So it holds no value
    that would need another parameter to leave its range.

    Examples:
        >>> opposed = np.array([[1, -0.8], [-0.8, 1]])
        >>> bounded_extents(opposed, np.array([0, np.inf]), np.full(2, np.inf), 0.95).round(2).tolist()
        [[0.0, 1.96], [1.96, 1.18]]
    """
    z, strength = critical_value(level), np.abs(correlations)
    room = np.where(np.array([correlations > 0, correlations < 0]), below, above).clip(max=z)
    cut = strength * room + np.sqrt((1 - strength**2) * (z * z - room**2))
    return np.where(room < z * strength, cut, z).min(axis=2)


def profile_ends(
    profile: Callable[[float], float],
    best: float,
    limits: tuple[float, float],
    level: float,
    step: float = 0.02,
) -> list[float | None]:
    """Where a profile log-likelihood falls to the likelihood-ratio bound on each side, if it does."""
    floor = profile(best) - critical_value(level) ** 2 / 2
    return [
        None if limit == best else find_root(lambda x: profile(x) - floor, best, limit, step)
        for limit in limits
    ]


def from_draws(centres: np.ndarray, draws: np.ndarray, level: float) -> list[Estimate]:
    """For each column of posterior draws: its centre, standard deviation and equal-tailed interval.

    The k-th of n draws cuts off k / (n + 1) of the posterior on average, so the ends are placed by that.
    """
    ends = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0, method="weibull")
    with np.errstate(over="ignore"):
        spread = draws.std(axis=0)
    return [Estimate(*row) for row in np.vstack([centres, spread, ends]).T.tolist()]
