"""Estimates of a population, and the base class of the estimators that make them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.core.results import Estimate, Result, counted, estimates_frame, format_number, listed
from netstore.inference.estimates.intervals import clipped, exact, scaled
from netstore.inference.estimates.statistics import (
    Statistics,
    attribute_values,
    class_name,
    degree_class,
    plain_mean,
)
from netstore.inference.estimates.weighted import Weighted
from netstore.sampling import Design
from netstore.sampling.design import Estimator

KNOWN = "known"
HORVITZ_THOMPSON = "Horvitz-Thompson"
REWEIGHTED = "reweighted mean"
LEAVE_ONE_OUT = "leave one seed out"
GOODMAN = "Goodman"
SMOOTHED = "smoothed extrapolation"
BOUNDS = "bounds only"

#: A total whose interval reaches past this many times the estimate gets a warning.
_IMPRECISE = 5


@dataclass(frozen=True)
class PopulationEstimate(Estimate):
    """An estimate of a population's statistic.

    Attributes:
        naive: The statistic of the sample itself, as though it were the population.
        method: The estimator. If it is "bounds only", `low` and `high` are given and `estimate` is None.
    """

    naive: float | None = None
    method: str = ""


@dataclass(frozen=True, kw_only=True)
class Estimates(Result):
    """What a sample says of its population.

    Attributes:
        estimates: Totals and means, by name.
        degree_distribution: The share of the vertices in each class of degree.
        unidentified: The statistics that this sample cannot give, each with the reason.
        naive: Every statistic as counted on the sample itself.
        counts_isolates: Whether the population's vertices of degree 0 count as vertices.

    Examples:
        >>> import netstore
        >>> drawn = netstore.sample("edges", netstore.Interactions.from_lists(["ab", "bc"] * 5), 4, seed=1)
        >>> found = netstore.estimate(drawn).estimates["interactions"]
        >>> found.naive, found.estimate, found.method
        (4, 10.0, 'known')
    """

    scheme: str
    unit: str
    size: float
    level: float
    estimates: Mapping[str, PopulationEstimate]
    degree_distribution: Mapping[str, PopulationEstimate]
    unidentified: Mapping[str, str]
    naive: Mapping[str, float]
    counts_isolates: bool
    notes: tuple[str, ...] = ()

    def sentences(self) -> list[str]:
        sentences = [
            f"Estimates from {counted(self.size, self.unit)} sampled by {self.scheme}, with "
            f"{format_number(100 * self.level)}% intervals. The naive value is the sample's own.",
            *self.notes,
        ]
        if any(found.method == SMOOTHED for found in {**self.estimates, **self.degree_distribution}.values()):
            sentences.append(
                "A smoothed extrapolation rests on more than the design: it assumes that frequencies vary "
                "smoothly, also among counts too low for the sample to show."
            )
        for reason in dict.fromkeys(self.unidentified.values()):
            names = ", ".join(name for name, why in self.unidentified.items() if why == reason)
            sentences.append(f"Not identified ({names}): {reason}.")
        return sentences

    def to_frame(self) -> pl.DataFrame:
        blank = {
            name: PopulationEstimate(None, naive=self.naive.get(name), method="not identified")
            for name in self.unidentified
        }
        rows = {**self.estimates, **blank, **self.degree_distribution}
        return estimates_frame(rows, "statistic").with_columns(
            naive=pl.Series([each.naive for each in rows.values()], dtype=pl.Float64),
            method=pl.Series([each.method for each in rows.values()], dtype=pl.String),
        )


@dataclass
class Estimation:
    """Collects the estimates from one sample. A subclass for each kind of design overrides `estimate`."""

    stats: Statistics
    design: Design
    estimator: Estimator
    level: float
    estimates: dict[str, PopulationEstimate] = field(default_factory=dict)
    distribution: dict[str, PopulationEstimate] = field(default_factory=dict)
    unidentified: dict[str, str] = field(default_factory=dict)
    imprecise: list[str] = field(default_factory=list)

    def estimate(self) -> None:
        """Add every estimate that the design allows, and the reasons for the others."""

    @cached_property
    def naive(self) -> dict[str, float]:
        """The statistics of the sample itself."""
        return self.stats.totals()

    def column(self, role: str) -> np.ndarray:
        """One of the design's columns as numbers, with NaN where it has no value."""
        return self.design.column(self.stats.network, role).cast(pl.Float64).to_numpy()

    def check_size(self, units: int, *, repeats_merge: bool = False) -> None:
        """Refuse a sample that no longer has the number of units that were drawn."""
        design = self.design
        if units != design.size and not (
            repeats_merge and design.with_replacement and 0 < units < design.size
        ):
            raise InputError(
                f"This {design.scheme} sample was drawn with {design.size:,} units ({design.unit}) and now "
                f"holds {units:,}. It was changed, or saved in a format that lost part of it; Parquet loses "
                "nothing."
            )

    def add(self, name: str, found: Estimate, method: str) -> None:
        """Record an estimate, or only its interval if the method gives `BOUNDS`."""
        if found.estimate is not None:
            found = Estimate(None, None, found.low, found.high) if method == BOUNDS else found
            self.estimates[name] = PopulationEstimate(**vars(found), naive=self.naive[name], method=method)

    def add_total(self, name: str, found: Estimate, method: str = HORVITZ_THOMPSON) -> Estimate:
        """Record and return a total, raised where need be to what the sample itself holds."""
        found = clipped(found, self.naive[name])
        if method != BOUNDS and (found.high or 0) > _IMPRECISE * (found.estimate or 0):
            self.imprecise.append(name)
        self.add(name, found, method)
        return found

    def add_degrees(self, total_degree: Estimate, vertices: int, method: str = HORVITZ_THOMPSON) -> None:
        """The total degree, and its mean over a known number of vertices."""
        total_degree = self.add_total("total_degree", total_degree, method)
        self.add("mean_degree", scaled(total_degree, 1 / vertices), method)

    def result(self) -> Estimates:
        """The estimates, in the order of the naive values."""
        bounded = [name for name, found in self.estimates.items() if found.method == BOUNDS]
        warnings = {
            f"This sample says little of {listed(self.imprecise)}: what it missed could be most of the "
            "total. Go by the interval, or draw a larger sample.": self.imprecise,
            f"This sample shows too few of the rare vertices or ties to estimate {listed(bounded)}. Only "
            "bounds are given; a larger sample narrows them.": bounded,
        }
        return Estimates(
            scheme=self.design.scheme,
            unit=self.design.unit,
            size=self.design.size,
            level=self.level,
            estimates={name: self.estimates[name] for name in self.naive if name in self.estimates},
            degree_distribution=self.distribution,
            unidentified=self.unidentified,
            naive=self.naive,
            counts_isolates=self.stats.isolates,
            notes=(*self.design.notes, *(sentence for sentence, names in warnings.items() if names)),
        )

    def add_means(
        self, units: Weighted, values: Mapping[str, np.ndarray], chosen: np.ndarray, counts: np.ndarray
    ) -> None:
        """The means of values over the `chosen` ones. The naive mean takes every value, `counts` times."""
        for name, column in values.items():
            self.naive[name] = plain_mean(column, counts)
            self.add(name, (units.share if "share(" in name else units.mean)(column[chosen]), REWEIGHTED)

    def add_vertex_means(self, units: Weighted, chosen: np.ndarray) -> None:
        """Add the mean or the shares of each vertex attribute, from the `chosen` vertices."""
        values = attribute_values(self.stats.network.vertices.attributes, self.design.columns)
        self.add_means(units, values, chosen, self.stats.counted_vertices)

    def add_degree_shares(self, units: Weighted, degrees: np.ndarray, *, by_degree: bool = False) -> None:
        """The distribution of the units' degrees, up to the largest degree that any vertex is seen to have.

        If the units were drawn `by_degree`, a class's least degree sets the most that one can stand for.
        """
        classes, scale = degree_class(degrees), (units.excess_weights * degrees).max()
        last = max(classes.max(), degree_class(self.stats.network.degrees.max()))
        shares = [
            units.share(classes == rank, scale / 2 ** (rank - 1) if by_degree else None)
            for rank in range(last + 1)
        ]
        self.add_distribution("degree", shares, REWEIGHTED)

    def add_census_shares(self, measure: str) -> None:
        """The distribution of a measure, from a sample that is the whole population."""
        self.add_distribution(measure, [exact(share) for share in self.stats.shares(measure).values()], KNOWN)

    def add_distribution(self, measure: str, shares: Sequence[Estimate], method: str) -> None:
        """The share of the vertices in each class, from class 0."""
        naive = self.stats.shares(measure)
        for rank, share in list(enumerate(shares))[not self.stats.isolates :]:
            name = class_name(measure, rank)
            own = naive.get(name, 0.0)
            self.distribution[name] = PopulationEstimate(**vars(share), naive=own, method=method)

    def rule_out(self, reason: str, *names: str) -> None:
        """Say why some statistics have no estimate, or by default all that have none so far."""
        missing = [name for name in self.naive if name not in self.estimates]
        for name in missing + ([] if self.distribution else ["degree_distribution"]):
            if name in names or not names:
                self.unidentified.setdefault(name, reason)
