"""The e-process of the Hollywood alarm: a mixture likelihood ratio that is updated at each reading."""

import math

import numpy as np
from scipy.special import gammaln

from dynamics.monitors.change_points import log_prior, log_sum
from dynamics.monitors.refitting import NEUTRAL, refit
from netstore.models.relational.hollywood_likelihood import Likelihood
from netstore.stats.degrees import DegreeCounts

#: A look needs this many new appearances.
_LEAST_NEW = 100

_UNBOUNDED, _FINITE = np.arange(0, 1, 0.02)[:, None], -np.geomspace(0.02, 50, 8)[:, None]
_SCALES = 2.0 ** np.arange(-2, 26)
_POPULATIONS = np.ceil(np.geomspace(2, 1e7, len(_SCALES)))

#: The grid over which the alarm mixes: a row for each alpha, in both regimes.
#: The prior gives the finite regime a tenth.
ALPHA = np.vstack([_UNBOUNDED, _FINITE])
THETA = np.vstack([np.tile(_SCALES, (len(_UNBOUNDED), 1)), -_FINITE * _POPULATIONS])
LOG_PRIOR = np.log(np.where(ALPHA < 0, 0.1 / len(_FINITE), 0.9 / len(_UNBOUNDED)) / len(_SCALES)) + 0 * THETA


def _degree_terms(degree: np.ndarray) -> np.ndarray:
    """What a vertex of each degree (row) adds to the log-likelihood at each alpha (column)."""
    return gammaln(degree[:, None] - ALPHA.T) - gammaln(1 - ALPHA.T)


#: Most degrees are below this table's length, and come up at every look.
_TABLED = _degree_terms(np.arange(1, 4097))


def _summed_degree_terms(counts: DegreeCounts) -> np.ndarray:
    """The sum of `_degree_terms` over the vertices, at each alpha."""
    low = counts.degree <= len(_TABLED)
    return counts.number @ np.vstack([_TABLED[counts.degree[low] - 1], _degree_terms(counts.degree[~low])])


def grid_log_likelihoods(counts: DegreeCounts) -> np.ndarray:
    """`Likelihood(counts)(ALPHA, THETA)`, several times as fast.

    The other terms depend only on the numbers of vertices and appearances. So they are taken from degrees
    that have the same totals and cost nothing to sum over: one hub, and the rest seen once.
    """
    vertices, total = counts.vertices, counts.total
    if total == vertices:
        return Likelihood(counts)(ALPHA, THETA)
    star = DegreeCounts(np.array([1, total - vertices + 1]), np.array([vertices - 1, 1]))
    return (
        Likelihood(star)(ALPHA, THETA) + (_summed_degree_terms(counts) - _summed_degree_terms(star))[:, None]
    )


class HollywoodRatio:
    """The log of the alarm's ratio, for a stream that follows a `past`.

    Before the change, the mixture predicts each segment from the grid and the latest fit, or from the
    `known` alpha and theta alone; after it, from the grid. Below `exact_from` the ratio is a close upper
    bound, which spares most looks a fit.
    """

    def __init__(self, past: DegreeCounts, known: tuple[float, float] | None, exact_from: float) -> None:
        self._known, self._exact_from = known is not None, exact_from
        self._fit = known or NEUTRAL
        self._looks, self._looked_at, self._appearances, self._fitted_at = 0, 0.0, past.total, 256
        self._on_grid, self._at_fit = grid_log_likelihoods(past), float(Likelihood(past)(*self._fit))
        # Logs of the stream's probability so far: with no change, by grid point and by the fit; and with one.
        self._unchanged = LOG_PRIOR - (math.inf if known else 0.0)
        self._by_fit = 0.0 if known else -math.inf
        self._changed = np.full(THETA.shape, -math.inf)
        self._change_time = np.zeros(THETA.shape)

    def look(self, counts: DegreeCounts, time: float) -> tuple[float, float] | None:
        """The log of the ratio and the likeliest time of the change, or None if too little is new."""
        if counts.total < self._appearances + _LEAST_NEW:
            return None
        likelihood = Likelihood(counts)
        self._predict(grid_log_likelihoods(counts), float(likelihood(*self._fit)))
        self._looks, self._looked_at, self._appearances = self._looks + 1, time, counts.total
        changed = log_sum(self._changed)
        unchanged = self._by_fit if self._known else self._maximum(likelihood, changed)
        return float(changed - unchanged), float(self._change_time.flat[self._changed.argmax()])

    def _predict(self, on_grid: np.ndarray, at_fit: float) -> None:
        """Carry the mixture over the latest segment, given the log-likelihoods at its end."""
        impossible = np.full(on_grid.shape, -math.inf)
        step = np.subtract(on_grid, self._on_grid, out=impossible, where=on_grid > -math.inf)
        unchanged = log_sum(self._unchanged)
        entering = np.logaddexp(unchanged, self._by_fit) + log_prior(self._looks) + LOG_PRIOR
        self._change_time[entering > self._changed] = self._looked_at
        self._changed = np.logaddexp(self._changed, entering) + step
        # A dwindling share of the grid's weight moves to the fit, which is finer but may prove impossible.
        share = 1 / (self._looks + 2)
        self._by_fit = np.logaddexp(self._by_fit, unchanged + math.log(share)) + at_fit - self._at_fit
        self._unchanged = self._unchanged + math.log1p(-share) + step
        self._on_grid, self._at_fit = on_grid, at_fit

    def _maximum(self, likelihood: Likelihood, changed: float) -> float:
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
