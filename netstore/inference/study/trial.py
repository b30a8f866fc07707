"""What one sample of a study gives, and the true values that it is compared with."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from netstore.core.errors import FitError, InputError
from netstore.core.results import Estimate
from netstore.inference.estimates.population import estimate_with_statistics
from netstore.inference.estimates.statistics import Statistics, attribute_values, plain_mean
from netstore.inference.fitting import fit as fitting
from netstore.models.context import mismatch
from netstore.models.contract import Fit, Model
from netstore.networks import Network
from netstore.sampling import Design, Scheme
from netstore.sampling.population import InMemory

#: The statistics that need triangles to be counted.
OF_TRIANGLES = ("triangles", "interaction_triangles", "clustering")


class Record(NamedTuple):
    """One statistic on one sample: the sample's own value, and the estimate of the population's if any."""

    statistic: str
    naive: float | None
    estimate: Estimate | None


def _without_estimator(stats: Statistics, totals: Mapping[str, float]) -> dict[str, float]:
    """The statistics that have a naive value but no design-based estimate."""
    found = {"max_degree": float(stats.network.degrees.max(initial=0))}
    if stats.has_triangles:
        stars = float(stats.graph.degrees @ (stats.graph.degrees - 1.0)) / 2
        found["clustering"] = 3 * totals["triangles"] / stars if stars else np.nan
    return found


@dataclass(frozen=True)
class Fitting:
    """A model whose parameters are among the statistics."""

    family: type[Model]
    options: Mapping[str, Any]
    correct: bool

    def direct(self, network: Network, seed: int) -> Fit:
        """The fit that takes a network as a direct draw, with its check of adequacy."""
        return self.family.fit(network, ignore_scheme=True, seed=seed, **self.options)

    def records(self, sample: Network, seed: int) -> list[Record]:
        """Naive estimates beside those that `fit` would print. A fit that fails gives no records."""
        naive: Mapping[str, Estimate] = {}
        valid: Mapping[str, Estimate] = {}
        with suppress(InputError, FitError):
            if mismatch(self.family, sample, self.options) is None:
                naive = valid = self.direct(sample, seed).parameters
            else:
                family = self.family.for_network(sample)
                options = family.fit_options({**self.options, "seed": seed})
                naive = family.estimate(sample, **options).parameters
                if self.correct:
                    valid = fitting.fit(family, sample, seed=seed, **self.options).parameters
        return [Record(name, found.estimate, valid.get(name)) for name, found in naive.items()]


def run_trial(
    scheme: Scheme, population: InMemory, level: float, triangles: bool, fit: Fitting | None, seed: int
) -> list[Record]:
    """Draw one sample, and record every statistic that it gives."""
    sample = scheme.sample(population, seed=seed)
    found, stats = estimate_with_statistics(sample, level, parent=True, triangles=triangles)
    naive = {**found.naive, **_without_estimator(stats, found.naive)}
    records = [Record(name, value, found.estimates.get(name)) for name, value in naive.items()]
    records += [Record(name, share.naive, share) for name, share in found.degree_distribution.items()]
    return records + (fit.records(sample, seed) if fit else [])


def truth(stats: Statistics) -> dict[str, float]:
    """Every statistic but the distributions, as counted on the population."""
    network, found = stats.network, stats.totals()
    found |= _without_estimator(stats, found)
    if stats.has_triangles:
        found["interaction_triangles"] = stats.interaction_triangles
    design = Design.latest(network.provenance)
    skip = design.columns if design else set()
    of_vertices = attribute_values(network.vertices.attributes, skip)
    found |= {name: plain_mean(values, stats.counted_vertices) for name, values in of_vertices.items()}
    of_rows = attribute_values(network.attributes, skip, of="row ")
    found |= {name: plain_mean(values, stats.rows.weights) for name, values in of_rows.items()}
    return found


def true_shares(stats: Statistics) -> dict[str, float]:
    """Every class of every distribution that a sample may give, as counted on the population."""
    measures = ("degree", "memberships", "neighbours") if stats.pairwise else ("degree", "memberships")
    return {name: share for measure in measures for name, share in stats.shares(measure).items()}
