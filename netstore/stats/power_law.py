"""The discrete power law, `P(d)` proportional to `d^-exponent` from some least degree on."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit

from netstore.errors import InputError
from netstore.stats.degrees import DegreeCounts

#: A tail that is chosen from the data holds at least this many vertices, where there are that many.
LEAST_TAIL = 10


@dataclass(frozen=True)
class PowerLaw:
    """A fitted tail: the `vertices` of degree `tail_from` or more, at a Kolmogorov-Smirnov `distance`."""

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
        """The chance of each degree or more."""
        sums = np.array([_zeta(self.exponent, float(degree)) for degree in degrees])
        return np.exp(self.log_probability(degrees)) * sums


def fit_power_law(degrees: DegreeCounts | Any, tail_from: int | None = None) -> PowerLaw:
    """Exact maximum likelihood, with no continuous approximation (Clauset, Shalizi and Newman 2009).

    Unless `tail_from` is given, the tail starts at the degree that gives the least Kolmogorov-Smirnov
    distance. The cost is one sort of the degrees, and then grows only with the number of distinct ones.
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
    exponent, start, distance = _best_tail(degree, counts.number.astype(float), starts)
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
    """Solve the likelihood equation by bisection on log(exponent - 1)."""
    low, high = -7.0, 12.0
    for _ in range(32):
        middle = (low + high) / 2
        s, step = 1 + math.exp(middle), 1e-5 * math.exp(middle)
        if math.log(_zeta(s - step, q) / _zeta(s + step, q)) > 2 * step * mean_log:
            low = middle
        else:
            high = middle
    return 1 + math.exp((low + high) / 2)


@njit(cache=True, nogil=True)
def _best_tail(degree: np.ndarray, number: np.ndarray, starts: np.ndarray) -> tuple[float, float, float]:
    """The exponent, start and distance of the best tail. A distance is abandoned once it is the worse."""
    size, logs = 0.0, 0.0
    for i in range(len(degree)):
        size += number[i]
        logs += number[i] * math.log(degree[i])
    best, first = (0.0, 0.0, 2.0), 0
    for q in starts:
        while degree[first] < q:
            size -= number[first]
            logs -= number[first] * math.log(degree[first])
            first += 1
        s = _exponent(q, logs / size - math.log(q))
        total, left, distance = _zeta(s, q), size, 0.0
        for i in range(first, len(degree)):
            chance = (degree[i] / q) ** -s / total
            at_least = chance * _zeta(s, degree[i])
            after = left - number[i]
            distance = max(distance, abs(left / size - at_least), abs(after / size - at_least + chance))
            left = after
            if distance >= best[2]:
                break
        if distance < best[2]:
            best = (s, q, distance)
    return best
