"""Maximum likelihood for a model that gives the probability of each member in turn."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import expit

from netstore.core.results import Estimate
from netstore.models.contract import Model
from netstore.models.interactions import RelationalFit
from netstore.networks import Interactions
from netstore.numerics.intervals import bounded_extents
from netstore.numerics.newton import Derivatives, maximise

#: Parameters that are estimated on the log scale: those that stay away from 0, and those that may be 0.
#: The others are probabilities, which are estimated as log-odds.
POSITIVE_NAMES, NON_NEGATIVE_NAMES = ("theta", "concentration", "a", "b"), ("reciprocity", "step")
#: A faint ridge penalty towards the starting values, which keeps the fit to a tiny log finite.
RIDGE_PENALTY = 0.02
#: Sandwich standard errors take this many consecutive blocks of members to be independent.
BLOCKS = 30


def _is_among(name: str, names: tuple[str, ...]) -> bool:
    """Whether a parameter, such as `order_concentration[2]`, is of one of these kinds."""
    return name.partition("[")[0].rpartition("_")[2] in names


@dataclass(frozen=True, eq=False)
class Optimum:
    """The best parameters, with the standard errors and correlations of their logarithms or log-odds."""

    values: dict[str, float]
    errors: np.ndarray
    correlations: np.ndarray
    log_likelihood: float

    def estimates(self, level: float) -> dict[str, Estimate]:
        """Normal intervals within the parameters' ranges, on the log scale where one cannot be near 0."""
        values = np.array(list(self.values.values()))
        logs = np.array([_is_among(name, POSITIVE_NAMES) for name in self.values])
        tops = np.where(logs | [_is_among(name, NON_NEGATIVE_NAMES) for name in self.values], np.inf, 1.0)
        errors = self.errors * values * (1 - values / tops)
        below, above = np.where(logs, np.inf, [values, tops - values] / np.maximum(errors, 1e-300))
        steps = bounded_extents(self.correlations, below, above, level) * [[-1], [1]]
        on_logs = values * np.exp((steps * self.errors).clip(-600, 600))
        ends = np.where(logs, on_logs, (values + steps * errors).clip(0, tops))
        rows = np.vstack([values, errors, ends]).T.tolist()
        return {name: Estimate(*row) for name, row in zip(self.values, rows, strict=True)}

    def improves_on(self, log_likelihood: float, added: int, members: int) -> bool:
        """Whether Schwarz's criterion prefers this to a special case that has `added` fewer parameters."""
        return self.log_likelihood - log_likelihood > added / 2 * np.log(members + 1)


@dataclass(frozen=True, kw_only=True)
class SequentialFit(RelationalFit):
    """A fit whose `log_likelihood` is that of the members, given the interactions' sizes.

    Attributes:
        seed: The seed of the random order given to rows and members whose order is unknown.
    """

    seed: int

    @classmethod
    def at(cls, best: Optimum, model: Model, network: Interactions, level: float, **fields: Any) -> Self:
        """The fit of a model at its optimum."""
        fields = {"method": "maximum likelihood", "log_likelihood": best.log_likelihood} | fields
        return cls.of(model, network, parameters=best.estimates(level), level=level, model=model, **fields)


class _Transform:
    """Maps the real line onto each parameter's range. `origin` maps to the starting values."""

    def __init__(self, start: Mapping[str, float]) -> None:
        self._names = list(start)
        self._logs = np.array([_is_among(name, POSITIVE_NAMES + NON_NEGATIVE_NAMES) for name in start])
        given = np.array(list(start.values()))
        self.origin = np.log(given / np.where(self._logs, 1, 1 - given))

    def __call__(self, point: np.ndarray) -> dict[str, float]:
        point = point.clip(-30, 30)
        return dict(zip(self._names, np.where(self._logs, np.exp(point), expit(point)).tolist(), strict=True))

    def maximise(self, derivatives: Callable[[np.ndarray], Derivatives]) -> tuple[Optimum, np.ndarray]:
        """Maximise with the ridge penalty. Returns the optimum and its covariance."""

        information = np.zeros(0)

        def penalised(point: np.ndarray) -> Derivatives:
            nonlocal information
            (value, gradient, information), moved = derivatives(point), point - self.origin
            # The transform adds a curvature of up to the gradient, which matters near the end of a range.
            curvature = information + np.diag(RIDGE_PENALTY + np.minimum(np.abs(gradient), 10))
            return value - RIDGE_PENALTY / 2 * moved @ moved, gradient - RIDGE_PENALTY * moved, curvature

        best = maximise(penalised, self.origin, np.full(len(self.origin), 2.0), tolerance=0.2)
        value = best.log_likelihood + RIDGE_PENALTY / 2 * ((best.point - self.origin) ** 2).sum()
        # The penalty is left out here. Near the end of a range it would make an interval too narrow.
        covariance = np.linalg.inv(information + np.diag(1e-12 + 1e-9 * np.diag(information)))
        errors = np.sqrt(np.abs(np.diag(covariance)))
        correlations = (covariance / np.outer(errors, errors)).clip(-1, 1)
        return Optimum(self(best.point), errors, correlations, float(value)), covariance


def maximise_on_logs(derivatives: Callable[[np.ndarray], Derivatives], start: Mapping[str, float]) -> Optimum:
    """Maximise over positive parameters, given the derivatives with respect to the parameters themselves."""

    def on_logs(point: np.ndarray) -> Derivatives:
        values = np.exp(point)
        value, gradient, information = derivatives(values)
        # Far from the maximum the observed information need not be positive definite.
        sizes, axes = np.linalg.eigh(information * np.outer(values, values))
        return value, gradient * values, axes * np.abs(sizes) @ axes.T

    return _Transform(start).maximise(on_logs)[0]


def maximise_product(
    probabilities: Callable[[Mapping[str, float]], np.ndarray], start: Mapping[str, float]
) -> Optimum:
    """Maximise the product of the members' probabilities.

    The outer product of the members' scores stands in for the information (Berndt, Hall, Hall and Hausman).
    Each standard error is the larger of the model's own and a sandwich estimate from consecutive blocks.
    """
    values, block_scores = _Transform(start), np.zeros(0)

    def derivatives(point: np.ndarray) -> Derivatives:
        nonlocal block_scores
        here = probabilities(values(point))
        nearby = [probabilities(values(point + 1e-6 * axis)) for axis in np.eye(len(point))]
        scores = (np.array(nearby) / here - 1) / 1e-6
        block_scores = np.add.reduceat(scores, np.unique(np.arange(BLOCKS) * len(here) // BLOCKS), axis=1)
        return float(np.log(here).sum()), scores.sum(axis=1), scores @ scores.T

    best, covariance = values.maximise(derivatives)
    return replace(best, errors=np.maximum(best.errors, np.linalg.norm(covariance @ block_scores, axis=1)))
