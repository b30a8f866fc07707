"""The grid of Hollywood parameters over which the alarm mixes, and its likelihoods."""

import numpy as np
from scipy.special import gammaln

from netstore.models.relational.hollywood_likelihood import Likelihood
from netstore.stats.degrees import DegreeCounts

_UNBOUNDED, _FINITE = np.arange(0, 1, 0.02)[:, None], -np.geomspace(0.02, 50, 8)[:, None]
_SCALES = 2.0 ** np.arange(-2, 26)
_POPULATIONS = np.ceil(np.geomspace(2, 1e7, len(_SCALES)))

#: A row for each alpha, in both regimes. The prior gives the finite one a tenth.
ALPHA = np.vstack([_UNBOUNDED, _FINITE])
THETA = np.vstack([np.tile(_SCALES, (len(_UNBOUNDED), 1)), -_FINITE * _POPULATIONS])
LOG_PRIOR = np.log(np.where(ALPHA < 0, 0.1 / len(_FINITE), 0.9 / len(_UNBOUNDED)) / len(_SCALES)) + 0 * THETA


def _returns(degree: np.ndarray) -> np.ndarray:
    """What a vertex of each degree (row) adds to the log-likelihood at each alpha (column)."""
    return gammaln(degree[:, None] - ALPHA.T) - gammaln(1 - ALPHA.T)


#: Most degrees are below this table's length, and come up at every look.
_TABLED = _returns(np.arange(1, 4097))


def _all_returns(counts: DegreeCounts) -> np.ndarray:
    low = counts.degree <= len(_TABLED)
    return counts.number @ np.vstack([_TABLED[counts.degree[low] - 1], _returns(counts.degree[~low])])


def log_likelihoods(counts: DegreeCounts) -> np.ndarray:
    """`Likelihood(counts)(ALPHA, THETA)`, several times as fast.

    The other terms depend only on the numbers of vertices and appearances. So they are taken from degrees
    that have the same totals and cost nothing to sum over: one hub, and the rest seen once.
    """
    vertices, total = counts.vertices, counts.total
    if total == vertices:
        return Likelihood(counts)(ALPHA, THETA)
    star = DegreeCounts(np.array([1, total - vertices + 1]), np.array([vertices - 1, 1]))
    return Likelihood(star)(ALPHA, THETA) + (_all_returns(counts) - _all_returns(star))[:, None]
