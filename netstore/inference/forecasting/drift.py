"""Forecasts for a log that drifts: competing trends, weighted and calibrated by backtests on its own past.

Each trend takes the rate to go on as a power of the time since the log began.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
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


#: The number of backtests, and the longest horizon that one tries as a multiple of its origin.
BACKTESTS, LONGEST = 8, 3.0
#: A trend's weight falls by a factor of e for each 1/6 in its mean absolute log error.
INVERSE_TEMPERATURE = 6.0
#: Before any backtest, the spread of a rate's log error is log-normal with this median and this deviation.
PRIOR_MEDIAN, PRIOR_DEVIATION = 0.22, 0.5
#: Log errors follow Student's t with these degrees of freedom: a log can change more than it has so far.
DEGREES_OF_FREEDOM = 4

#: The grid on which that spread's posterior is computed.
_SPREADS = np.geomspace(0.005, 5, 60)

#: The origin and the horizon of each backtest, latest first.
Periods = list[tuple[float, float]]


def rolling_origins(size: float, horizon: float) -> Periods:
    """Earlier origins, latest first, each with a horizon in the same proportion that ends by `size`."""
    ratio = min(horizon / size, LONGEST)
    step = np.clip(1 + ratio, 1.1, np.sqrt(2))
    origins = size / (1 + ratio) / step ** np.arange(BACKTESTS)
    return [(origin, origin * ratio) for origin in origins.tolist()]


@dataclass(frozen=True, eq=False)
class Trial:
    """The trends from an earlier origin, and the count that came in the period `ahead` of it."""

    trends: Trends
    ahead: float
    actual: int

    @property
    def end(self) -> float:
        return self.trends.origin + self.ahead


def run_trials(
    trends_at: Callable[[float], Trends], count_by: Callable[[np.ndarray], np.ndarray], periods: Periods
) -> list[Trial]:
    """Fit the trends at each origin, and count what followed."""
    counts = [np.diff(count_by(np.array([origin, origin + ahead])))[0] for origin, ahead in periods]
    return [Trial(trends_at(at), ahead, int(n)) for (at, ahead), n in zip(periods, counts, strict=True)]


@dataclass(frozen=True, eq=False)
class Drift:
    """A count that is Poisson around the weighted geometric mean of the trends, times an unknown factor.

    `spread_posterior` is the posterior of that factor's spread on a grid.
    """

    trends: Trends
    weights: np.ndarray
    spread_posterior: np.ndarray

    @classmethod
    def learn(cls, trends: Trends, trials: Sequence[Trial]) -> Drift:
        """Weigh the trends and measure their errors on trials, latest first. Later trials count more."""
        weights = np.ones(len(trends.level))
        weights[0] = 2
        log_posterior = -0.5 * (np.log(_SPREADS / PRIOR_MEDIAN) / PRIOR_DEVIATION) ** 2
        if trials:
            origins = np.array([trial.trends.origin for trial in trials])
            recency = origins / origins[0]
            expected = np.array([trial.trends.expected(trial.ahead) for trial in trials])
            actual = np.array([trial.actual for trial in trials])
            errors = np.abs(np.log1p(expected) - np.log1p(actual)[:, None])
            loss = recency @ errors / recency.sum()
            weights *= np.exp(-INVERSE_TEMPERATURE * (loss - loss.min()))
            weights /= weights.sum()
            later = np.inf
            for trial, share in zip(trials, recency, strict=True):
                # Only the part of a trial that the one after it has not covered is new information.
                origin = trial.trends.origin
                fresh = np.log(min(trial.end, later) / origin) / np.log(trial.end / origin)
                log_posterior += share * fresh * _log_likelihood(trial, weights)
                later = origin
        posterior = np.exp(log_posterior - log_posterior.max())
        return cls(trends, weights / weights.sum(), posterior / posterior.sum())

    def means(self, ahead: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draws of the expected count. `ahead` has a row for each draw."""
        mean, disagreement = _combined(self.trends, self.weights, ahead)
        spread = rng.choice(_SPREADS, (len(ahead), 1), p=self.spread_posterior)
        untested = np.maximum(np.log1p(ahead / self.trends.origin) / np.log1p(LONGEST), 1)
        scale = np.sqrt((spread * untested) ** 2 + disagreement)
        error = rng.standard_t(DEGREES_OF_FREEDOM, spread.shape) * scale
        # A rate that rests on few events is gamma. With a third added to the shape, its median is 1.
        events = self.trends.events @ self.weights
        scarcity = rng.gamma(events + 1 / 3, 1 / events, spread.shape)
        return np.minimum(mean * scarcity * np.exp(np.minimum(error, 30)), 1e18)

    def draw(self, ahead: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draws of the count."""
        return rng.poisson(self.means(ahead, rng))


def _combined(
    trends: Trends, weights: np.ndarray, ahead: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray]:
    """The combined forecast, and the variance of its logarithm from the trends' disagreement."""
    logs = np.log(trends.expected(ahead) + 1e-300)
    centre = logs @ weights
    return np.exp(centre), (logs - centre[..., None]) ** 2 @ weights


def _log_likelihood(trial: Trial, weights: np.ndarray) -> np.ndarray:
    """How well each spread explains a trial's error in `log(1 + count)`."""
    mean, disagreement = _combined(trial.trends, weights, trial.ahead)
    variance = _SPREADS**2 + disagreement + 1 / (trial.trends.events @ weights)
    scale = (variance * mean**2 + mean) / (mean + 1) ** 2
    error = np.log1p(trial.actual) - np.log1p(mean)
    t_squared = error**2 / scale
    return -0.5 * np.log(scale) - (DEGREES_OF_FREEDOM + 1) / 2 * np.log1p(t_squared / DEGREES_OF_FREEDOM)
