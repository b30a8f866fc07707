"""Maximum likelihood in an exponential family by Newton's method, which detects infinite estimates."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from netstore.core.errors import FitError
from netstore.core.results import Estimate
from netstore.numerics.intervals import critical_value

#: A log-likelihood, its gradient and the information.
Derivatives = tuple[float, np.ndarray, np.ndarray]

#: Log-odds that stand for infinity in a limiting model.
LIMITING_ODDS = 40.0

_RIDGE = 1e-12


class Probabilities(NamedTuple):
    """Multinomial logit probabilities of each outcome and of the baseline, and the log normaliser."""

    outcomes: np.ndarray
    baseline: np.ndarray
    log_normaliser: np.ndarray

    @classmethod
    def of(cls, odds: np.ndarray, baseline: np.ndarray | float = 0.0) -> Probabilities:
        """From log-odds, with the outcomes on the first axis."""
        top = np.maximum(odds.max(axis=0), baseline)
        weights, baseline_weight = np.exp(odds - top), np.exp(baseline - top)
        total = weights.sum(axis=0) + baseline_weight
        return cls(weights / total, baseline_weight / total, top + np.log(total))


class Choices(NamedTuple):
    """Independent choices, such as the states of dyads. Each row stands for `weight` of them.

    `statistics[outcome, row]` is what an outcome adds to the statistics. One more outcome, the baseline, adds
    nothing. `offsets` and `baseline` are 0 where an outcome is possible, and minus infinity where it is not.
    """

    statistics: np.ndarray
    weight: np.ndarray
    offsets: np.ndarray | float = 0.0
    baseline: np.ndarray | float = 0.0

    @classmethod
    def among(cls, statistics: np.ndarray) -> Choices:
        """One choice among the rows of a matrix."""
        return cls(statistics[:, None], np.ones(1), baseline=-math.inf)

    def probabilities(self, coefficients: np.ndarray) -> Probabilities:
        """The probabilities of each row's outcomes at these coefficients."""
        outcomes, rows, width = self.statistics.shape
        odds = (self.statistics.reshape(outcomes * rows, width) @ coefficients).reshape(outcomes, rows)
        return Probabilities.of(odds + self.offsets, self.baseline)


def likelihood(
    tables: Callable[[], Iterable[Choices]], observed: np.ndarray
) -> Callable[[np.ndarray], Derivatives]:
    """The log-likelihood of some choices whose statistics add up to `observed`."""

    def derivatives(coefficients: np.ndarray) -> Derivatives:
        width = len(observed)
        value, gradient, information = observed @ coefficients, observed.copy(), np.zeros((width, width))
        for table in tables():
            probabilities, baseline, normaliser = table.probabilities(coefficients)
            value -= table.weight @ normaliser
            if len(probabilities) == 1:
                expected, values = probabilities[0] * table.weight, table.statistics[0]
                gradient -= expected @ values
                information += (values.T * (expected * baseline)) @ values
                continue
            mean = np.einsum("or,orp->rp", probabilities, table.statistics)
            centred = (table.statistics - mean).reshape(probabilities.size, width)
            gradient -= table.weight @ mean
            information += (centred.T * (probabilities * table.weight).ravel()) @ centred
            information += (mean.T * (baseline * table.weight)) @ mean
        return float(value), gradient, information

    return derivatives


@dataclass(frozen=True)
class Maximum:
    """The maximum of a likelihood, or a point so far out that it gives the limiting distribution.

    `limits` is 0 for a finite estimate, plus or minus infinity, or NaN where the data decide nothing.
    """

    point: np.ndarray
    covariance: np.ndarray
    log_likelihood: float
    limits: np.ndarray

    @property
    def finite(self) -> np.ndarray:
        """Which estimates are finite."""
        return self.limits == 0


def estimates(point: np.ndarray, variances: np.ndarray, limits: np.ndarray, level: float) -> list[Estimate]:
    """Wald intervals for the finite estimates, and none for the others."""
    z = critical_value(level)
    rows = zip(point.tolist(), np.sqrt(np.abs(variances)).tolist(), limits.tolist(), strict=True)
    return [
        Estimate(value, se, value - z * se, value + z * se)
        if limit == 0
        else Estimate(None if math.isnan(limit) else limit)
        for value, se, limit in rows
    ]


def maximise(
    derivatives: Callable[[np.ndarray], Derivatives],
    start: np.ndarray,
    units: np.ndarray,
    tolerance: float = 1e-7,
) -> Maximum:
    """Newton's method with a bounded, halved step. A coefficient times its unit is on the log-odds scale.

    It stops one step after the Newton decrement, twice the gain that is left, falls below `tolerance`.
    Where the maximum is at infinity the likelihood still converges, but each further step multiplies the
    variance of the coefficients that are running away by e or more. That is how they are recognised.
    """
    point, radius, earlier = start.astype(float), 5.0, None
    value, gradient, information = derivatives(point)
    for _ in range(300):
        ridge = _RIDGE * (np.diag(information) + units**2)
        scale = np.sqrt(np.diag(information) + ridge)
        scaled = (information + np.diag(ridge)) / np.outer(scale, scale)
        step = np.linalg.solve(scaled, gradient / scale) / scale
        if earlier is not None or gradient @ step < tolerance:
            covariance = np.linalg.inv(scaled) / np.outer(scale, scale)
            variances = np.diag(covariance)
            if earlier is not None:
                loose = (variances > 1.3 * earlier) | (variances * ridge > 1e-4)
                limits = np.where(np.abs(point * units) > 4, np.copysign(math.inf, point), math.nan)
                return Maximum(point, covariance, value, np.where(loose, limits, 0.0))
            earlier = variances
        length = np.abs(step * units).max(initial=0)
        if length > radius:
            step, radius = step * radius / length, 2 * radius
        for _ in range(40):
            trial = derivatives(point + step)
            if trial[0] >= value - 1e-11 * (1 + abs(value)):
                point, (value, gradient, information) = point + step, trial
                break
            step, radius = step / 2, 5.0
    raise FitError("Newton's method did not converge. Rescale any covariate whose values are extreme.")
