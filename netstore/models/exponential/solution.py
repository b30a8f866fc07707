"""The result of fitting an exponential family."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import polars as pl

from netstore.core.results import NOT_IN_JSON, Estimate
from netstore.models.contract import Model
from netstore.models.graphs.diagnostics import GraphFit
from netstore.networks import Network
from netstore.numerics import mcmc
from netstore.numerics.newton import Maximum, estimates

EXACT = "exact maximum likelihood"
PSEUDO = "maximum pseudo-likelihood"
_UNCHECKED = (
    "The pseudo-likelihood gives no valid standard errors, and the fit was not checked for degeneracy."
)
_LIMITS = {
    "undetermined": "The data say nothing about {}.",
    "infinity": "No finite estimate exists for {}: the likelihood keeps rising towards infinity.",
    "-infinity": "No finite estimate exists for {}: the likelihood keeps rising towards minus infinity.",
}


@dataclass(frozen=True)
class Solution:
    """The estimate of one exponential family. A Monte Carlo one has a `trace`, and Monte Carlo `errors`.

    Its log-likelihood is NaN if it was not worked out.
    """

    labels: list[str]
    observed: np.ndarray
    maximum: Maximum
    trace: np.ndarray | None = None
    errors: np.ndarray = field(default_factory=lambda: np.empty(0))
    log_likelihood_se: float = 0.0
    #: Whether it maximises only the pseudo-likelihood.
    pseudo: bool = False


@dataclass(frozen=True, kw_only=True)
class ExponentialFit(GraphFit):
    """A fit of an exponential family. Where an estimate is infinite, `model` is the limiting model.

    Examples:
        >>> from netstore.models import DyadIndependence
        >>> DyadIndependence.fit(DyadIndependence(theta=-50, directed=False).simulate(10)).not_finite
        {'theta': '-infinity'}
    """

    method: str = EXACT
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

    @classmethod
    def from_estimates(
        cls, model: Model, network: Network, parameters: Mapping[str, Estimate], pairs: int, **fields: Any
    ) -> Self:
        """Build a fit, with what follows from its estimates and from the number of pairs observed."""
        words = {math.inf: "infinity", -math.inf: "-infinity", None: "undetermined"}
        not_finite = {name: words[each.estimate] for name, each in parameters.items() if each.se is None}
        if fields.get("log_likelihood") is not None and pairs:
            deviance, count = -2 * fields["log_likelihood"], len(parameters)
            fields |= {"aic": deviance + 2 * count, "bic": deviance + count * math.log(pairs)}
        return cls.of(model, network, model=model, parameters=parameters, not_finite=not_finite, **fields)

    @classmethod
    def from_solutions(
        cls, model: Model, network: Network, parts: Sequence[Solution], pairs: int, seed: int, level: float
    ) -> Self:
        """Build a fit from the solutions of the independent parts of one likelihood."""
        labels = [label for part in parts for label in part.labels]
        point = np.concatenate([part.maximum.point for part in parts])
        limits = np.concatenate([part.maximum.limits for part in parts])
        covariance, first = np.zeros((len(labels), len(labels))), 0
        for part in parts:
            last = first + len(part.labels)
            covariance[first:last, first:last], first = part.maximum.covariance, last
        covariance[limits != 0] = covariance[:, limits != 0] = math.nan
        total = sum(part.maximum.log_likelihood for part in parts)
        found = dict(zip(labels, estimates(point, np.diag(covariance), limits, level), strict=True))
        observed = np.concatenate([part.observed for part in parts]).round(9)
        fields = _monte_carlo_fields(parts, seed, not math.isnan(total))
        fields["log_likelihood"] = None if math.isnan(total) else total
        fields["statistics"] = dict(zip(labels, observed.tolist(), strict=True))
        fit = cls.from_estimates(model, network, found, pairs, level=level, **fields)
        if not any(part.pseudo for part in parts):
            return replace(fit, covariance=covariance)
        points = {name: Estimate(each.estimate) for name, each in found.items()}
        return replace(fit, method=PSEUDO, parameters=points, notes=(_UNCHECKED,), seed=seed)

    def _without_interval(self, estimate: Estimate) -> Estimate:
        """The standard error stays, as the curvature of the likelihood that other software reports."""
        return Estimate(estimate.estimate, estimate.se)

    def sentences(self) -> list[str]:
        lines = super().sentences()
        for limit, words in _LIMITS.items():
            if names := [name for name, found in self.not_finite.items() if found == limit]:
                more = f" and {len(names) - 8:,} more" if len(names) > 8 else ""
                lines.insert(1 + (self.adequate is False), words.format(", ".join(names[:8]) + more))
        return lines


def named(labels: Sequence[str] | np.ndarray, which: np.ndarray) -> str:
    """Some of the labels, for a message."""
    return ", ".join(np.array(labels)[which])


def _monte_carlo_fields(parts: Sequence[Solution], seed: int, has_likelihood: bool) -> dict[str, Any]:
    """The fields of a fit that describe its Markov chains, if it ran any."""
    sampled = [(part.labels, part.trace, part.errors) for part in parts if part.trace is not None]
    if not sampled:
        return {}
    tables = (mcmc.diagnostics(names, trace, monte_carlo_se=errors) for names, trace, errors in sampled)
    table, shortest = pl.concat(tables), min(trace.shape[1] for _, trace, _ in sampled)
    error = math.hypot(*(part.log_likelihood_se for part in parts))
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
