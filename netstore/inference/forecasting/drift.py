"""Forecasts for a log that drifts: competing trends, weighted and calibrated by backtests on its own past."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from netstore.inference.forecasting.trends import Trends

#: The number of backtests, and the longest horizon that one tries as a multiple of its origin.
BACKTESTS, LONGEST = 8, 3.0
#: A trend's weight falls by a factor of e for each 1/6 in its mean absolute log error.
INVERSE_TEMPERATURE = 6.0
#: Before any backtest, the spread of a rate's log error is log-normal with this median and this deviation.
PRIOR_MEDIAN, PRIOR_DEVIATION = 0.22, 0.5
#: Log errors follow Student's t with these degrees of freedom: a log can change more than it has so far.
DEGREES_OF_FREEDOM = 4

_SPREADS = np.geomspace(0.005, 5, 60)


def rolling_origins(size: float, horizon: float) -> list[tuple[float, float]]:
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
    trends_at: Callable[[float], Trends],
    count_by: Callable[[np.ndarray], np.ndarray],
    periods: Sequence[tuple[float, float]],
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
        error = rng.standard_t(DEGREES_OF_FREEDOM, spread.shape) * np.sqrt(
            (spread * untested) ** 2 + disagreement
        )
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
    return -0.5 * np.log(scale) - (DEGREES_OF_FREEDOM + 1) / 2 * np.log1p(
        error**2 / scale / DEGREES_OF_FREEDOM
    )
