"""Updating a Hollywood fit as the degrees grow."""

import math
from contextlib import suppress
from functools import partial

import numpy as np

from netstore.core.errors import FitError
from netstore.models.relational.hollywood_likelihood import Likelihood, Maximum
from netstore.numerics.newton import maximise

#: An alpha and a theta under which any degrees are possible, to start from.
NEUTRAL = 0.5, 1.0

#: The spacing of the differences in the log-odds of alpha and in log(theta + alpha).
_SPACING = 2e-3
#: The weights that turn three values into the middle one, a first derivative and a second.
_STENCILS = np.array([[0, 1, 0], [-0.5, 0, 0.5], [1, -2, 1]]) / _SPACING ** np.arange(3)[:, None]


def refit(likelihood: Likelihood, alpha: float, theta: float) -> Maximum:
    """Maximise by Newton's method from an earlier fit, which is much quicker than searching both regimes.

    That search is made instead if alpha is not between 0 and 1, or the likelihood is not concave on the way.
    """
    if 0 < alpha < 1 and 1 < likelihood.v < likelihood.m:
        start = np.log([alpha / (1 - alpha), theta + alpha])
        with suppress(FitError):
            best = maximise(partial(_derivatives, likelihood), start, np.ones(2), tolerance=1e-3)
            if best.covariance.diagonal().max() < 1:  # On the way to a boundary, a variance explodes.
                alpha = 1 / (1 + math.exp(-best.point[0]))
                return Maximum(alpha, math.exp(best.point[1]) - alpha, None, best.log_likelihood)
    return likelihood.maximum()


def _derivatives(likelihood: Likelihood, point: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """The log-likelihood at a point, with its gradient and information by central differences."""
    odds, scales = np.exp(point[:, None] + [-_SPACING, 0, _SPACING])
    alpha = (odds / (1 + odds))[:, None]
    values = likelihood(alpha, scales - alpha)
    found = _STENCILS @ (values - values[1, 1]) @ _STENCILS.T
    information = -np.array([[found[2, 0], found[1, 1]], [found[1, 1], found[0, 2]]])
    if not (information[0, 0] > 0 and np.linalg.det(information) > 0):
        raise FitError("The likelihood is not concave here.")
    return float(values[1, 1]), np.array([found[1, 0], found[0, 1]]), information
