"""The discrete power law, `P(d)` proportional to `d^-exponent` from some least degree on."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit

from netstore.core.errors import InputError
from netstore.stats.degrees import DegreeCounts

#: A tail that is chosen from the data holds at least this many vertices, where there are that many.
LEAST_TAIL = 10


@dataclass(frozen=True)
class PowerLaw:
    """A power law fitted to the tail of the degrees.

    Attributes:
        exponent: The maximum likelihood estimate.
        tail_from: The least degree in the tail.
        vertices: The number of vertices in the tail.
        distance: The Kolmogorov-Smirnov distance between the tail and the fit.
    """

    exponent: float
    tail_from: int
    vertices: int
    distance: float

    @property
    def se(self) -> float:
        """The exponent's standard error, with the start of the tail taken as known."""
        step = 1e-3 * (self.exponent - 1)
        low, mid, high = (math.log(_zeta(self.exponent + h, float(self.tail_from))) for h in (-step, 0, step))
        return step / math.sqrt(self.vertices * (low - 2 * mid + high))

    def log_probability(self, degrees: np.ndarray) -> np.ndarray:
        """The log-probability of each degree in the tail."""
        total = _zeta(self.exponent, float(self.tail_from))
        return -self.exponent * np.log(degrees / self.tail_from) - math.log(total)

    def at_least(self, degrees: np.ndarray) -> np.ndarray:
        """The probability of each degree or more."""
        sums = np.array([_zeta(self.exponent, float(degree)) for degree in degrees])
        return np.exp(self.log_probability(degrees)) * sums


def fit_power_law(degrees: DegreeCounts | Any, tail_from: int | None = None) -> PowerLaw:
    """Fit a discrete power law by exact maximum likelihood (Clauset, Shalizi and Newman 2009).

    The cost is one sort of the degrees, and then grows only with the number of distinct ones. Whether a power
    law is plausible at all is for `netstore.test` to say.

    Args:
        degrees: Each vertex's degree, or their counts.
        tail_from: The least degree in the tail. By default, the one that gives the least Kolmogorov-Smirnov
            distance among tails of at least 10 vertices.

    Returns:
        The exponent and the tail that it is for.

    Raises:
        InputError: If the tail would hold only one distinct degree.

    Examples:
        >>> round(fit_power_law(np.random.default_rng(1).zipf(2.5, 10_000), tail_from=1).exponent, 1)
        2.5
    """
    counts = degrees if isinstance(degrees, DegreeCounts) else DegreeCounts.of(degrees)
    degree = counts.degree.astype(float)
    if tail_from is None:
        enough = min(LEAST_TAIL, counts.vertices)
        starts = degree[:-1][counts.at_least(counts.degree[:-1]) >= enough]
    elif tail_from < 1 or tail_from != int(tail_from):
        raise InputError(f"The tail starts at {tail_from}; give a whole degree from 1.")
    else:
        starts = np.array([float(tail_from)] if (degree > tail_from).any() else [])
    if not len(starts):
        raise InputError("A power law needs a tail with some degree above its least one, and there is none.")
    at_least, firsts = np.append(counts.at_least(degree), 0.0), degree.searchsorted(starts)
    logs = np.cumsum((counts.number * np.log(degree))[::-1])[::-1]
    mean_logs = logs[firsts] / at_least[firsts] - np.log(starts)
    exponent, start, distance = _best_tail(degree, at_least, starts, mean_logs)
    return PowerLaw(exponent, int(start), int(counts.number[degree >= start].sum()), distance)


@njit(cache=True)
def _zeta(s: float, q: float) -> float:
    """The sum of `(k / q)^-s` over `k >= q`: the first terms, then the Euler-Maclaurin formula."""
    total, k, term = 0.0, q, 1.0
    while k < 2 * s + 12:
        total += term
        k += 1
        term = (k / q) ** -s
        if term < 1e-18:
            return total
    series = 1 - (s + 1) * (s + 2) / (60 * k * k) * (1 - (s + 3) * (s + 4) / (42 * k * k))
    return total + term * (k / (s - 1) + 0.5 + s / (12 * k) * series)


@njit(cache=True)
def _exponent(q: float, mean_log: float) -> float:
    """Solve the likelihood equation for log(exponent - 1), in which the log of both sides is nearly linear.

    Secant steps start from the continuous solution. One that would leave the bracket bisects it.
    """
    low, high = -7.0, 12.0
    guess = min(max(-math.log(abs(mean_log) + 0.5 / q), low), high)
    slope, last, last_excess = -1.0, 0.0, 0.0
    for steps in range(60):
        s, step = 1 + math.exp(guess), 1e-5 * math.exp(guess)
        expected = math.log(_zeta(s - step, q) / _zeta(s + step, q)) / (2 * step)
        excess = math.log(max(expected, 1e-30) / max(mean_log, 1e-20))
        low, high = (guess, high) if excess > 0 else (low, guess)
        if steps and (excess - last_excess) * (guess - last) < 0:
            slope = (excess - last_excess) / (guess - last)
        last, last_excess = guess, excess
        guess -= excess / slope
        if not low <= guess <= high:
            guess = (low + high) / 2
        if abs(guess - last) < 1e-8:
            break
    return 1 + math.exp(guess)


@njit(cache=True)
def _best_tail(
    degree: np.ndarray, at_least: np.ndarray, starts: np.ndarray, mean_logs: np.ndarray
) -> tuple[float, float, float]:
    """The exponent, start and distance of the best tail. `at_least` counts vertices, and ends with 0.

    A tail is abandoned as soon as its distance passes the best so far. To get there sooner, the degree at
    which the previous tail fitted worst is tried first.
    """
    best, first, furthest = (0.0, 0.0, 2.0), 0, 0
    for place in range(len(starts)):
        q = starts[place]
        while degree[first] < q:
            first += 1
        s = _exponent(q, mean_logs[place])
        total, size, distance = _zeta(s, q), at_least[first], 0.0
        for turn in range(first - 1, len(degree)):
            i = turn if turn >= first else max(furthest, first)
            probability = (degree[i] / q) ** -s / total
            tail = probability * _zeta(s, degree[i])
            gap = max(abs(at_least[i] / size - tail), abs(at_least[i + 1] / size - tail + probability))
            if gap > distance:
                distance, furthest = gap, i
            if distance >= best[2]:
                break
        if distance < best[2]:
            best = (s, q, distance)
    return best
