"""The evidence that a Hollywood stream has changed, kept up to date from look to look."""

import math

import numpy as np

from dynamics.monitors import grid
from dynamics.monitors.change_points import log_prior, log_sum
from dynamics.monitors.refitting import NEUTRAL, refit
from netstore.models.relational.hollywood_likelihood import Likelihood
from netstore.stats.degrees import DegreeCounts

#: A look needs this many new appearances.
_LEAST_NEW = 100


class HollywoodEvidence:
    """The log of the alarm's ratio, for a stream that follows a `past`.

    Before the change, the mixture predicts each stretch from the grid and the latest fit, or from the
    `known` alpha and theta alone; after it, from the grid. Below `exact_from` the evidence is a close upper
    bound, which spares most looks a fit.
    """

    def __init__(self, past: DegreeCounts, known: tuple[float, float] | None, exact_from: float) -> None:
        self._known, self._exact_from = known is not None, exact_from
        self._fit = known or NEUTRAL
        self._looks, self._looked_at, self._appearances, self._fitted_at = 0, 0.0, past.total, 256
        self._on_grid, self._at_fit = grid.log_likelihoods(past), float(Likelihood(past)(*self._fit))
        # Logs of the stream's probability so far: with no change, by grid point and by the fit; and with one.
        self._steady = grid.LOG_PRIOR - (math.inf if known else 0.0)
        self._by_fit = 0.0 if known else -math.inf
        self._changed = np.full(grid.THETA.shape, -math.inf)
        self._change_time = np.zeros(grid.THETA.shape)

    def look(self, counts: DegreeCounts, time: float) -> tuple[float, float] | None:
        """The evidence and the likeliest time of the change, or None if too little is new."""
        if counts.total < self._appearances + _LEAST_NEW:
            return None
        likelihood = Likelihood(counts)
        self._predict(grid.log_likelihoods(counts), float(likelihood(*self._fit)))
        self._looks, self._looked_at, self._appearances = self._looks + 1, time, counts.total
        changed = log_sum(self._changed)
        unchanged = self._by_fit if self._known else self._highest(likelihood, changed)
        return float(changed - unchanged), float(self._change_time.flat[self._changed.argmax()])

    def _predict(self, on_grid: np.ndarray, at_fit: float) -> None:
        """Carry the mixture over the latest stretch, given the log-likelihoods at its end."""
        impossible = np.full(on_grid.shape, -math.inf)
        step = np.subtract(on_grid, self._on_grid, out=impossible, where=on_grid > -math.inf)
        steady = log_sum(self._steady)
        entering = np.logaddexp(steady, self._by_fit) + log_prior(self._looks) + grid.LOG_PRIOR
        self._change_time[entering > self._changed] = self._looked_at
        self._changed = np.logaddexp(self._changed, entering) + step
        # A dwindling share of the grid's weight moves to the fit, which is finer but may prove impossible.
        share = 1 / (self._looks + 2)
        self._by_fit = np.logaddexp(self._by_fit, steady + math.log(share)) + at_fit - self._at_fit
        self._steady = self._steady + math.log1p(-share) + step
        self._on_grid, self._at_fit = on_grid, at_fit

    def _highest(self, likelihood: Likelihood, changed: float) -> float:
        """The highest log-likelihood with no change. The fit is renewed whenever the stream has doubled."""
        highest = max(self._at_fit, float(self._on_grid.max()))
        exact = changed - highest >= self._exact_from
        if exact or likelihood.m >= 2 * self._fitted_at:
            best = likelihood.maximum() if exact else refit(likelihood, *self._fit)
            highest, self._fitted_at = max(highest, best.log_likelihood), likelihood.m
            if best.exists:
                self._fit, self._at_fit = (best.alpha, best.theta), best.log_likelihood
        if self._at_fit == -math.inf:
            self._fit, self._at_fit = NEUTRAL, float(likelihood(*NEUTRAL))
        return highest
