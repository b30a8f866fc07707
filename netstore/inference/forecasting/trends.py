"""Trends for a rate that drifts. Each takes it to go on as a power of the time since the log began."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from netstore.stats.occurrences import Occurrences

#: The past is cut into this many bins. The first, which holds the log's start-up, is left out.
BINS = 64
_EDGES = np.arange(1, BINS + 1) / BINS
_CENTRES = (_EDGES[1:] + _EDGES[:-1]) / 2

#: How fast the past is forgotten: what happened a share `u` of the way through counts `u ** memory`.
LONG, SHORT, BRIEF = 1, 4, 8


def _integral(exponent: np.ndarray, ratio: np.ndarray) -> np.ndarray:
    """The integral of `u ** (exponent - 1)` from 1 to `ratio`."""
    exponent = np.where(np.abs(exponent) < 1e-9, 1e-9, exponent)
    return np.expm1(exponent * np.log(ratio)) / exponent


@dataclass(frozen=True, eq=False)
class Trends:
    """Competing trends at one origin, the most trusted first.

    Under each, the count grows like time to the power `exponent`. `level` is the rate at the origin times
    the origin, and `events` the number of independent events that it is worth.
    """

    origin: float
    exponent: np.ndarray
    level: np.ndarray
    events: np.ndarray

    @classmethod
    def fit(cls, origin: float, counts: np.ndarray, exponent: np.ndarray, memory: np.ndarray) -> Trends:
        """Set each trend's level by discounted Poisson likelihood, from the counts in the bins."""
        weights = _CENTRES ** memory[:, None]
        exposure = np.diff(_integral(exponent[:, None], _EDGES))
        weighted = (weights * exposure).sum(axis=1)
        # The count that a trend would have if all its events weighed alike. None is taken as a quarter.
        scale = weighted / (weights**2 * exposure).sum(axis=1)
        events = scale * (weights @ counts)
        level = np.maximum(events, 0.25) / scale / weighted
        return cls(origin, exponent, level, events / _dispersion(counts, exposure[-1]) + 0.5)

    def expected(self, ahead: np.ndarray | float) -> np.ndarray:
        """The count that each trend expects so far ahead. Trends run along the last axis."""
        return self.level * _integral(self.exponent, 1 + np.asarray(ahead)[..., None] / self.origin)


def novelty_trends(log: Occurrences, origin: float) -> Trends:
    """Trends in the number of distinct items, from the first `origin` interactions.

    Two exponents are read from how windowed richness grows with the window. That uses every return of an item
    and not only its first occurrence, and it holds where items come in bursts, or arrive and leave. A third
    is fitted to the recent first occurrences, and follows a change of regime. An exponent of 1 is a steady
    intake, and one below 0 a population that is running out.
    """
    counts = np.diff(log.seen(origin * _EDGES))
    sixteenth, quarter, half, whole = log.windowed_richness(origin, (1, 4, 8, 16))
    far = np.log((whole - quarter + 1) / (max(quarter - sixteenth, 0) + 1)) / np.log(4)
    near = np.log((whole - half + 1) / (max(half - quarter, 0) + 1)) / np.log(2)
    recent = (counts + 1 / BINS) * _CENTRES**2
    fitted = recent.sum() / (recent @ -np.log(_CENTRES)) - 2
    exponents = np.clip([far, far, near, fitted], -1, 1)
    return Trends.fit(origin, counts, exponents, np.array([LONG, SHORT, LONG, BRIEF]))


def pace_trends(events_by: Callable[[np.ndarray], np.ndarray], origin: float) -> Trends:
    """Steady rates of events, which differ in how much of the time up to `origin` they remember."""
    counts = np.diff(events_by(origin * _EDGES))
    return Trends.fit(origin, counts, np.ones(4), np.array([SHORT, LONG, SHORT**2, SHORT**3]))


def _dispersion(counts: np.ndarray, exposure: np.ndarray) -> float:
    """How many times as much as Poisson counts the bins vary about a trend: events come in clusters.

    It is Pearson's statistic on the last three quarters of the past, in 8 parts.
    """
    seen, shares = (bins[-3 * BINS // 4 :].reshape(8, -1).sum(axis=1) for bins in (counts, exposure))
    expected = (seen.sum() + 0.5) * shares / shares.sum()
    return max(((seen - expected) ** 2 / expected).sum() / (len(seen) - 1), 1)
