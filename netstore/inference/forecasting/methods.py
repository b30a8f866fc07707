"""The ways to forecast a log. Each gives draws of new vertices and ties, and can be rerun on its past."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from netstore.inference.forecasting.drift import Drift, Trial, rolling_origins, run_trials
from netstore.inference.forecasting.posterior import HollywoodPosterior
from netstore.inference.forecasting.rare import Frequencies, GoodToulmin
from netstore.inference.forecasting.sightings import Sightings
from netstore.inference.forecasting.trends import novelty_trends

#: Draws behind a forecast's median and interval.
DRAWS = 4000
#: No backtest starts from fewer rows than this.
FEWEST_ROWS = 10

#: The horizons, as multiples of the data, at which the Good-Toulmin estimate is precise enough to check by.
CHECKED = (0.1, 0.5)


class Predictive(Protocol):
    def draw(self, ahead: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draws of the number of new items so many interactions ahead, with a row for each draw."""


def backtest_stretches(log: Sightings, horizon: int) -> list[tuple[float, float]]:
    """Rolling origins and their horizons, moved to the boundaries between rows."""
    stretches = {}
    for origin, ahead in rolling_origins(log.size, horizon):
        first = min(int(log.rows_before(origin)), len(log.clock) - 2)
        last = max(int(log.rows_before(min(origin + ahead, log.size))), first + 1)
        if first >= FEWEST_ROWS:
            stretches[int(log.clock[first])] = int(log.clock[last] - log.clock[first])
    return list(stretches.items())


@dataclass(frozen=True, eq=False)
class Backtested:
    """The drift forecast of one kind of item, with the trials that it learnt from."""

    log: Sightings
    trials: list[Trial]
    now: Drift

    @classmethod
    def of(cls, log: Sightings, stretches: list[tuple[float, float]]) -> Backtested:
        trials = run_trials(partial(novelty_trends, log), log.seen, stretches)
        return cls(log, trials, Drift.learn(novelty_trends(log, log.size), trials))

    def at(self, origin: float) -> Drift:
        """The forecast from one trial's origin, which learns only from the trials that had ended by then."""
        trends = next(trial.trends for trial in self.trials if trial.trends.origin == origin)
        return Drift.learn(trends, [trial for trial in self.trials if trial.end <= origin])

    def newcomer_chances(self, rng: np.random.Generator) -> np.ndarray:
        """Draws of the present rate of newcomers, over the number that have lately come together."""
        recent = self.log.first_rows[self.log.seen(self.log.size / 2) :]
        together = (len(recent) + 1) / (np.count_nonzero(np.diff(recent, prepend=-1)) + 1)
        return np.minimum(self.now.means(np.ones((DRAWS, 1)), rng)[:, 0] / together, 1)


def good_toulmin(log: Sightings, rng: np.random.Generator) -> GoodToulmin:
    """The forecast that assumes only exchangeability."""
    return GoodToulmin.fit(Frequencies.of(log), DRAWS, rng)


def misfit(hollywood: HollywoodPosterior, frequencies: Frequencies) -> float:
    """How many standard errors Hollywood's mean lies from the Good-Toulmin estimate, at worst."""

    def gap(ratio: float) -> float:
        estimate, se = frequencies.good_toulmin(ratio)
        return abs(float(np.median(hollywood.expected(np.array(ratio * frequencies.size)))) - estimate) / se

    return max(map(gap, CHECKED))
