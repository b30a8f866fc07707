"""Estimates of a population, each beside the naive figure."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace

import numpy as np
import polars as pl

from netstore.core.results import Estimate, Result, counted, format_number, listed
from netstore.inference.estimates.figures import (
    Figures,
    attribute_values,
    class_name,
    degree_class,
    plain_mean,
)
from netstore.inference.estimates.intervals import exact, scaled
from netstore.inference.estimates.weighted import Weighted
from netstore.sampling import Design

KNOWN = "known"
HORVITZ_THOMPSON = "Horvitz-Thompson"
REWEIGHTED = "reweighted mean"
LEAVE_ONE_OUT = "leave one seed out"
GOODMAN = "Goodman"
SMOOTHED = "smoothed extrapolation"

#: A total whose interval reaches past this many times the estimate gets a warning.
_ROUGH = 5
#: So does an extrapolated count whose interval spans more than this factor.
_LOOSE = 2


@dataclass(frozen=True)
class PopulationFigure(Estimate):
    """An estimate, with the figure that the sample gives if it is mistaken for the population."""

    naive: float | None = None
    method: str = ""


@dataclass(frozen=True, kw_only=True)
class Estimates(Result):
    """What a sample says of its population. `degree_distribution` holds shares of the vertices."""

    scheme: str
    unit: str
    size: float
    level: float
    estimates: Mapping[str, PopulationFigure]
    degree_distribution: Mapping[str, PopulationFigure]
    #: The figures that this scheme cannot identify, each with the reason.
    unidentified: Mapping[str, str]
    #: Every figure as counted on the sample itself.
    naive: Mapping[str, float]
    #: Whether the population's vertices of degree 0 count as vertices.
    counts_isolates: bool
    notes: tuple[str, ...] = ()

    def sentences(self) -> list[str]:
        said = [
            f"Estimates from {counted(self.size, self.unit)} sampled by {self.scheme}, with "
            f"{format_number(100 * self.level)}% intervals. The naive figure is the sample's own.",
            *self.notes,
        ]
        if any(found.method == SMOOTHED for found in {**self.estimates, **self.degree_distribution}.values()):
            said.append(
                "The design alone does not settle a smoothed extrapolation: it assumes that frequencies vary "
                "smoothly, also among counts too low for the sample to show."
            )
        for reason in dict.fromkeys(self.unidentified.values()):
            names = ", ".join(name for name, why in self.unidentified.items() if why == reason)
            said.append(f"Not identified ({names}): {reason}.")
        return said

    def to_frame(self) -> pl.DataFrame:
        blank = {
            name: PopulationFigure(None, naive=self.naive.get(name), method="not identified")
            for name in self.unidentified
        }
        rows = [
            (name, *astuple(found))
            for name, found in {**self.estimates, **blank, **self.degree_distribution}.items()
        ]
        numbers = dict.fromkeys(("estimate", "se", "low", "high", "naive"), pl.Float64)
        return pl.DataFrame(rows, schema={"figure": pl.String, **numbers, "method": pl.String}, orient="row")


@dataclass
class Findings:
    """Estimates in the making. `skip` names the attributes that belong to the design."""

    figures: Figures
    level: float
    skip: Collection[str]
    estimates: dict[str, PopulationFigure] = field(default_factory=dict)
    distribution: dict[str, PopulationFigure] = field(default_factory=dict)
    unidentified: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.naive = self.figures.totals()
        self._short: list[str] = []
        self._rough: list[str] = []

    def add(self, name: str, found: Estimate, method: str) -> None:
        if found.estimate is not None:
            self.estimates[name] = PopulationFigure(**vars(found), naive=self.naive[name], method=method)

    def add_total(self, name: str, found: Estimate, method: str = HORVITZ_THOMPSON) -> None:
        """An estimated total. The population holds at least what the sample does."""
        if found.estimate is not None and found.low is not None and found.high is not None:
            held = self.naive[name]
            if found.estimate < held - 0.5:
                self._short.append(name)
            if found.high > _ROUGH * max(found.estimate, held):
                self._rough.append(name)
            found = replace(found, low=min(max(found.low, held), found.estimate), high=max(found.high, held))
        self.add(name, found, method)

    def add_degrees(self, total_degree: Estimate, vertices: int, method: str = HORVITZ_THOMPSON) -> None:
        """The total degree, and its mean over a known number of vertices."""
        self.add_total("total_degree", total_degree, method)
        self.add("mean_degree", scaled(self.estimates["total_degree"], 1 / vertices), method)

    def result(self, design: Design) -> Estimates:
        """The findings, in the order of the naive figures."""
        return Estimates(
            scheme=design.scheme,
            unit=design.unit,
            size=design.size,
            level=self.level,
            estimates={name: self.estimates[name] for name in self.naive if name in self.estimates},
            degree_distribution=self.distribution,
            unidentified=self.unidentified,
            naive=self.naive,
            counts_isolates=self.figures.isolates,
            notes=(*design.notes, *self.notes, *self._warnings()),
        )

    def _warnings(self) -> list[str]:
        """What to beware of in the estimates."""
        loose = [
            name
            for name, found in self.estimates.items()
            if name in ("vertices", "ties")
            and found.method == SMOOTHED
            and (found.high or 0) > _LOOSE * (found.low or 0)
        ]
        said = {
            f"This sample says little of {listed(self._rough)}: what it missed could be most of the "
            "total. Go by the interval, not the estimate, or draw a larger sample.": self._rough,
            f"This sample does not settle the number of {listed(loose)}: the rare ones are mostly unseen. "
            "Go by the interval, not the estimate, or draw a larger sample.": loose,
            f"The estimate of {listed(self._short)} is below what the sample itself holds, so the "
            "naive figure is nearer.": self._short,
        }
        return [sentence for sentence, names in said.items() if names]

    def add_means(
        self, units: Weighted, values: Mapping[str, np.ndarray], chosen: np.ndarray, counts: np.ndarray
    ) -> None:
        """The means of values over the `chosen` ones. The naive mean takes every value, `counts` times."""
        for name, column in values.items():
            self.naive[name] = plain_mean(column, counts)
            self.add(name, (units.share if "share(" in name else units.mean)(column[chosen]), REWEIGHTED)

    def add_vertex_means(self, units: Weighted, chosen: np.ndarray) -> None:
        values = attribute_values(self.figures.network.vertices.attributes, self.skip)
        self.add_means(units, values, chosen, self.figures.counted_vertices)

    def add_degree_shares(self, units: Weighted, degrees: np.ndarray, *, by_degree: bool = False) -> None:
        """The distribution of the units' degrees, up to the largest degree that any vertex is seen to have.

        If the units were drawn `by_degree`, a class's least degree sets the most that one can stand for.
        """
        classes, scale = degree_class(degrees), (units.unseen * degrees).max()
        last = max(classes.max(), degree_class(self.figures.network.degrees.max()))
        shares = [
            units.share(classes == rank, scale / 2 ** (rank - 1) if by_degree else None)
            for rank in range(last + 1)
        ]
        self.add_distribution("degree", shares, REWEIGHTED)

    def add_census_shares(self, measure: str) -> None:
        """The distribution of a measure, from a sample that is the whole population."""
        self.add_distribution(
            measure, [exact(share) for share in self.figures.shares(measure).values()], KNOWN
        )

    def add_distribution(self, measure: str, shares: Sequence[Estimate], method: str) -> None:
        """The share of the vertices in each class, from class 0."""
        naive = self.figures.shares(measure)
        for rank, share in list(enumerate(shares))[not self.figures.isolates :]:
            name = class_name(measure, rank)
            self.distribution[name] = PopulationFigure(
                **vars(share), naive=naive.get(name, 0.0), method=method
            )

    def rule_out(self, reason: str, *names: str) -> None:
        """Say why some figures have no estimate, or by default all that have none so far."""
        for name in names or (*self.naive, "degree_distribution"):
            if (name in self.naive and name not in self.estimates) or (
                name == "degree_distribution" and not self.distribution
            ):
                self.unidentified.setdefault(name, reason)
