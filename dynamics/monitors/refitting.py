"""The Hollywood maximum again, for degrees that have grown since it was last found."""

import math

import numpy as np

from netstore.models.relational.hollywood_likelihood import Likelihood, Maximum

#: An alpha and a theta under which any degrees are possible, to start from.
NEUTRAL = 0.5, 1.0

#: The spacing of the differences in the log-odds of alpha and in log(theta + alpha).
_SPACING = 2e-3
_MOST_STEPS = 8


def refit(likelihood: Likelihood, alpha: float, theta: float) -> Maximum:
    """Newton's method from an earlier fit, which is ten times as quick as a search of both regimes.

    That search is made instead if alpha is not between 0 and 1, or if the steps do not settle there.
    """
    if 0 < alpha < 1 and 1 < likelihood.v < likelihood.m:
        point = np.log([alpha / (1 - alpha), theta + alpha])
        for _ in range(_MOST_STEPS):
            height, slope, curvature = _differences(likelihood, point)
            if not (curvature[0, 0] < 0 and np.linalg.det(curvature) > 0):
                break
            step = np.linalg.solve(curvature, -slope)
            point += step / max(abs(step).max(), 1.0)
            if abs(step).max() < _SPACING:
                alpha = 1 / (1 + math.exp(-point[0]))
                return Maximum(alpha, math.exp(point[1]) - alpha, None, height + float(slope @ step) / 2)
    return likelihood.maximum()


def _differences(likelihood: Likelihood, point: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """The log-likelihood at a point, with its gradient and Hessian from the eight points around."""
    odds, scales = np.exp(point[:, None] + [-_SPACING, 0, _SPACING])
    alpha = (odds / (1 + odds))[:, None]
    heights = likelihood(alpha, scales - alpha)
    # The rows weigh three heights into a value, a first derivative and a second.
    weights = np.array([[0, 1, 0], [-0.5, 0, 0.5], [1, -2, 1]]) / _SPACING ** np.arange(3)[:, None]
    found = weights @ (heights - heights[1, 1]) @ weights.T
    curvature = np.array([[found[2, 0], found[1, 1]], [found[1, 1], found[0, 2]]])
    return float(heights[1, 1]), np.array([found[1, 0], found[0, 1]]), curvature
