"""Intervals that allow for skew, and for the hubs that a sample missed."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import astuple, replace

import numpy as np
from scipy.special import stdtrit

from netstore.core.results import Estimate

#: The fewest degrees of freedom that a variance is taken to have, however few vertices it rests on.
MIN_FREEDOM = 3


def t_quantile(level: float, freedom: float) -> float:
    """The half-width of a central t interval, in standard errors."""
    return float(stdtrit(max(freedom, 1), (1 + level) / 2))


def exact(value: float) -> Estimate:
    """A statistic that is known."""
    return Estimate(float(value), 0.0, float(value), float(value))


def scaled(estimate: Estimate, factor: float, shift: float = 0.0) -> Estimate:
    """An estimate times a positive number, plus another."""
    value, _, low, high = (None if x is None else x * factor + shift for x in astuple(estimate)[:4])
    return Estimate(value, None if estimate.se is None else estimate.se * factor, low, high)


def clipped(found: Estimate, least: float = -math.inf, most: float = math.inf) -> Estimate:
    """An estimate and its interval, truncated to the range in which the true value is known to lie."""
    value, _, low, high = (None if x is None else float(min(max(x, least), most)) for x in astuple(found)[:4])
    return Estimate(value, found.se, low, high)


def spanning(found: Sequence[Estimate]) -> Estimate:
    """The first estimate, with an interval that covers all of their intervals."""
    ends = [end for each in found for end in (each.low, each.high) if end is not None]
    return replace(found[0], low=min(ends), high=max(ends))


def quotient(top: Estimate, bottom: Estimate) -> Estimate:
    """One positive estimate over another, taken as independent, with their errors added on the log scale."""
    a, a_se, a_low, a_high = (part or 0.0 for part in astuple(top)[:4])
    b, b_se, b_low, b_high = (part or 0.0 for part in astuple(bottom)[:4])
    if not a_high or not b_high:
        return Estimate(a / b)
    down = math.hypot(math.log(a / a_low) if a_low else math.inf, math.log(b_high / b))
    up = math.hypot(math.log(a_high / a), math.log(b / b_low) if b_low else math.inf)
    value, error = a / b, math.hypot(a_se / a, b_se / b)
    return Estimate(value, value * error, value / math.exp(down), value * math.exp(up))


def half_width(variance: float, slope: float, z: float) -> float:
    """Solve `x = z * sqrt(variance + slope * x)`: the half-width of a score interval."""
    shift = z * z * float(slope) / 2
    return shift + math.sqrt(z * z * variance + shift * shift)


def skewed(
    value: float, variance: float, slope: float, z: float, least: float = -math.inf, missed: float = 0.0
) -> Estimate:
    """The values `x` within `z` standard errors of the estimate, if the variance changes linearly with `x`.

    A sample that misses the hubs gives both a low total and a low variance, so a symmetric interval ends too
    soon. `slope` is the regression of the estimated variance on the estimate, as the sample shows it. The
    long side takes all of it and the short side half. A statistic with a `least` value also gains the slope
    of a Poisson count on the way up, for the larger units that the sample does not show. `missed` is how far
    one unit that it does not show could move the statistic either way.
    """
    value, variance = float(value), max(float(variance), 0.0)
    poisson = variance / value if value > 0 and least > -math.inf else 0.0
    low = value - half_width(variance, missed - min(slope, slope / 2), z)
    high = value + half_width(variance, missed + max(slope, slope / 2) + poisson, z)
    return Estimate(max(value, least), math.sqrt(variance), max(low, least), max(high, least))


def next_largest(sizes: np.ndarray) -> float:
    """The median size of something larger than all these, if their tail goes on as it does (Hill 1975)."""
    sizes = sizes[sizes > 0]
    if len(sizes) < 3:
        return 2 * float(sizes.max(initial=0))
    count = max(math.isqrt(len(sizes)), 2)
    tail = np.partition(sizes, -count - 1)[-count - 1 :]
    return float(tail.max() * 2 ** np.log(tail[1:] / tail[0]).mean())


def with_hubs(
    found: Estimate, centre: float, variance: float, parts: np.ndarray, level: float, order: int = 1
) -> Estimate:
    """A total whose interval extends far enough above `centre` to allow for the hubs that were missed.

    `parts` is what each sampled vertex adds for the unseen ones like it. The interval allows for a vertex
    larger than any of them, and for a variance that rests on few vertices. A total of items that take
    `order` vertices at once varies as that power of a total over vertices, so the interval is formed for that
    root.
    """
    if not centre or not parts.any():
        high = centre + half_width(variance, 0.0, t_quantile(level, MIN_FREEDOM))
    else:
        effective_size, scale = parts.sum() ** 2 / (parts @ parts), order * centre
        hub, z = next_largest(parts) - parts.mean(), t_quantile(level, max(effective_size - 1, MIN_FREEDOM))
        high = centre * (1 + half_width(variance / scale**2, hub / scale, z)) ** order
    return replace(found, high=max(found.high or 0.0, float(high)))


def skew_slope(deviations: np.ndarray, weights: np.ndarray | float = 1.0) -> float:
    """The slope for `skewed` of a sum of independent terms: their third moment over their second."""
    squares = weights * deviations**2
    return float(squares @ deviations / squares.sum()) if squares.any() else 0.0
