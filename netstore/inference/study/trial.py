"""What one sample of a study gives, and the truth that it is held against."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from netstore.core.errors import FitError, InputError
from netstore.core.results import Estimate
from netstore.inference.estimates.figures import Figures, attribute_values, plain_mean
from netstore.inference.estimates.population import with_figures
from netstore.inference.fitting import fit as fitting
from netstore.models.context import mismatch
from netstore.models.contract import Model
from netstore.networks import Network
from netstore.sampling import Design, Scheme
from netstore.sampling.population import InMemory

#: The statistics that need triangles to be counted.
OF_TRIANGLES = ("triangles", "interaction_triangles", "clustering")


class Reading(NamedTuple):
    """One statistic on one sample."""

    statistic: str
    naive: float | None
    estimate: float | None
    se: float | None
    low: float | None
    high: float | None

    @classmethod
    def of(cls, statistic: str, naive: float | None, found: Estimate | None) -> Reading:
        found = found or Estimate(None)
        values = (naive, found.estimate, found.se, found.low, found.high)
        return cls(statistic, *(None if value is None else float(value) for value in values))


def _shape(figures: Figures, totals: Mapping[str, float]) -> dict[str, float]:
    """Figures that have no design-based estimate."""
    found = {"max_degree": float(figures.network.degrees.max(initial=0))}
    if figures.has_triangles:
        stars = float(figures.graph.degrees @ (figures.graph.degrees - 1.0)) / 2
        found["clustering"] = 3 * totals["triangles"] / stars if stars else np.nan
    return found


@dataclass(frozen=True)
class Fitting:
    """A model whose parameters are among the statistics."""

    law: type[Model]
    options: Mapping[str, Any]
    correct: bool

    def direct(self, network: Network, seed: int) -> Mapping[str, Estimate]:
        return self.law.fit(network, ignore_scheme=True, seed=seed, **self.options).parameters

    def readings(self, sample: Network, seed: int) -> list[Reading]:
        """A fit that fails on one sample is a missing answer, which the study counts."""
        naive: Mapping[str, Estimate] = {}
        right: Mapping[str, Estimate] = {}
        with suppress(InputError, FitError):
            naive = self.direct(sample, seed)
            if mismatch(self.law, sample, self.options) is None:
                right = naive
            elif self.correct:
                right = fitting.fit(self.law, sample, seed=seed, **self.options).parameters
        return [Reading.of(name, found.estimate, right.get(name)) for name, found in naive.items()]


@dataclass(frozen=True)
class Trial:
    """One sample, and every figure that it gives."""

    scheme: Scheme
    population: InMemory
    level: float
    triangles: bool
    fit: Fitting | None

    def __call__(self, seed: int) -> list[Reading]:
        sample = self.scheme.sample(self.population, seed=seed)
        found, figures = with_figures(sample, self.level, parent=True, triangles=self.triangles)
        naive = {**found.naive, **_shape(figures, found.naive)}
        readings = [Reading.of(name, value, found.estimates.get(name)) for name, value in naive.items()]
        readings += [
            Reading.of(name, share.naive, share) for name, share in found.degree_distribution.items()
        ]
        return readings + (self.fit.readings(sample, seed) if self.fit else [])


def truth(figures: Figures) -> dict[str, float]:
    """Every statistic but the distributions, as counted on the population."""
    network, found = figures.network, figures.totals()
    found |= _shape(figures, found)
    if figures.has_triangles:
        found["interaction_triangles"] = figures.interaction_triangles
    design = Design.latest(network.provenance)
    skip = design.columns if design else set()
    for attributes, of, weights in (
        (network.vertices.attributes, "", figures.counted_vertices),
        (network.attributes, "row ", figures.rows.weights),
    ):
        found |= {
            name: plain_mean(x, weights) for name, x in attribute_values(attributes, skip, of=of).items()
        }
    return found


def true_shares(figures: Figures) -> dict[str, float]:
    """Every class of every distribution that a sample may give, as counted on the population."""
    measures = ("degree", "memberships", "neighbours") if figures.pairwise else ("degree", "memberships")
    return {name: share for measure in measures for name, share in figures.shares(measure).items()}
