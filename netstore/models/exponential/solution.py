"""The result of fitting an exponential family."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from netstore.core.results import NOT_IN_JSON, Estimate
from netstore.models.graphs.diagnostics import GraphFit
from netstore.numerics import mcmc
from netstore.numerics.newton import Maximum, estimates

EXACT = "exact maximum likelihood"
PSEUDO = "maximum pseudo-likelihood"
_UNCHECKED = (
    "The pseudo-likelihood gives no valid standard errors, and the fit was not checked for degeneracy."
)


@dataclass(frozen=True, kw_only=True)
class ExponentialFit(GraphFit):
    """A fit of an exponential family. Where an estimate is infinite, `model` is the limiting model."""

    #: The estimates that are not finite, as "infinity", "-infinity" or "undetermined".
    not_finite: Mapping[str, str] = field(default_factory=dict)
    #: The observed sufficient statistics.
    statistics: Mapping[str, float] = field(default_factory=dict)
    aic: float | None = None
    bic: float | None = None
    #: The Monte Carlo error of the log-likelihood, where it is not exact.
    log_likelihood_se: float | None = None
    #: For a Monte Carlo fit, each parameter's effective sample size, R-hat and Monte Carlo error.
    diagnostics: pl.DataFrame | None = None
    seed: int | None = None
    covariance: np.ndarray | None = field(default=None, repr=False, metadata=NOT_IN_JSON)
    #: The simulated statistics less the observed ones, by chain, draw and parameter.
    trace: np.ndarray | None = field(default=None, repr=False, metadata=NOT_IN_JSON)

    def _without_interval(self, estimate: Estimate) -> Estimate:
        """The standard error stays, as the curvature of the likelihood that other software reports."""
        return Estimate(estimate.estimate, estimate.se)

    def sentences(self) -> list[str]:
        said = super().sentences()
        for limit, words in _LIMITS.items():
            if names := [name for name, found in self.not_finite.items() if found == limit]:
                more = f" and {len(names) - 8:,} more" if len(names) > 8 else ""
                said.insert(1 + (self.adequate is False), words.format(", ".join(names[:8]) + more))
        return said


_LIMITS = {
    "undetermined": "The data say nothing about {}.",
    "infinity": "No finite estimate exists for {}: the likelihood keeps rising towards infinity.",
    "-infinity": "No finite estimate exists for {}: the likelihood keeps rising towards minus infinity.",
}


def named(labels: Sequence[str] | np.ndarray, which: np.ndarray) -> str:
    """Some of the labels, for a message."""
    return ", ".join(np.array(labels)[which])


def fit_fields(
    parameters: Mapping[str, Estimate], log_likelihood: float | None, pairs: int
) -> dict[str, Any]:
    """The fields of an `ExponentialFit` that follow from its estimates and its number of pairs."""
    words = {math.inf: "infinity", -math.inf: "-infinity", None: "undetermined"}
    fields = {
        "parameters": parameters,
        "log_likelihood": log_likelihood,
        "not_finite": {name: words[found.estimate] for name, found in parameters.items() if found.se is None},
    }
    if log_likelihood is None or not pairs:
        return fields
    deviance, count = -2 * log_likelihood, len(parameters)
    return fields | {"aic": deviance + 2 * count, "bic": deviance + count * math.log(pairs)}


@dataclass(frozen=True)
class Solution:
    """The estimate of one exponential family. A Monte Carlo one has a `trace` and its errors.

    Its log-likelihood is NaN if it was not worked out.
    """

    labels: list[str]
    observed: np.ndarray
    maximum: Maximum
    trace: np.ndarray | None = None
    errors: np.ndarray | None = None
    log_likelihood_se: float = 0.0
    #: Whether it maximises only the pseudo-likelihood.
    pseudo: bool = False


def reported(solutions: Sequence[Solution], pairs: int, seed: int, level: float) -> dict[str, Any]:
    """The fields of an `ExponentialFit`, from the solutions of independent parts of one likelihood."""
    labels = [label for solution in solutions for label in solution.labels]
    point = np.concatenate([solution.maximum.point for solution in solutions])
    limits = np.concatenate([solution.maximum.limits for solution in solutions])
    covariance, first = np.zeros((len(labels), len(labels))), 0
    for solution in solutions:
        last = first + len(solution.labels)
        covariance[first:last, first:last], first = solution.maximum.covariance, last
    covariance[limits != 0] = covariance[:, limits != 0] = math.nan
    total = sum(solution.maximum.log_likelihood for solution in solutions)
    found = dict(zip(labels, estimates(point, np.diag(covariance), limits, level), strict=True))
    observed = np.concatenate([solution.observed for solution in solutions]).round(9)
    fields = fit_fields(found, None if math.isnan(total) else total, pairs) | {
        "method": EXACT,
        "level": level,
        "statistics": dict(zip(labels, observed.tolist(), strict=True)),
        "covariance": covariance,
    }
    if any(solution.pseudo for solution in solutions):
        points = {name: Estimate(each.estimate) for name, each in found.items()}
        return fields | {
            "method": PSEUDO,
            "parameters": points,
            "covariance": None,
            "notes": (_UNCHECKED,),
            "seed": seed,
        }
    return fields | _monte_carlo_fields(solutions, seed, not math.isnan(total))


def _monte_carlo_fields(solutions: Sequence[Solution], seed: int, has_likelihood: bool) -> dict[str, Any]:
    sampled = [
        (s.labels, s.trace, s.errors) for s in solutions if s.trace is not None and s.errors is not None
    ]
    if not sampled:
        return {}
    table = pl.concat(
        mcmc.diagnostics(names, trace, monte_carlo_se=errors) for names, trace, errors in sampled
    )
    shortest = min(trace.shape[1] for _, trace, _ in sampled)
    error = math.hypot(*(solution.log_likelihood_se for solution in solutions))
    size = table["effective_size"].to_numpy().min()
    note = (
        f"The chains converged (seed {seed}): at least {size:,.0f} effective draws, R-hat at most "
        f"{table['r_hat'].to_numpy().max():.3f}. Monte Carlo error is about {100 / math.sqrt(size):.0f}% "
        "of a standard error" + (f", and {error:.2g} in the log-likelihood." if has_likelihood else ".")
    )
    return {
        "method": "Monte Carlo maximum likelihood",
        "notes": (note,),
        "diagnostics": table,
        "seed": seed,
        "trace": np.concatenate([trace[:, :shortest] for _, trace, _ in sampled], axis=2),
        "log_likelihood_se": error if has_likelihood else None,
    }
