"""Estimates from the subnetwork induced by uniform vertices, or by a Bernoulli sample of them.

An item with `j` different vertices is seen with a probability of about `p^j`. Under Bernoulli sampling,
the variance of a total is estimated without bias by the sum, over sets `S` of vertices, of `-(p - 1)^|S|`
times the square of the weighted total of the items that hold `S`.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np
import polars as pl

from netstore.core.results import Estimate
from netstore.inference.estimates import result as methods
from netstore.inference.estimates.deconvolution import BinomialDeconvolution, can_extrapolate
from netstore.inference.estimates.intervals import (
    exact,
    scaled,
    skew_slope,
    skewed,
    spanning,
    t_quantile,
    with_hubs,
)
from netstore.inference.estimates.result import EstimatesBuilder
from netstore.inference.estimates.statistics import VertexSets, most_triangles
from netstore.inference.estimates.weighted import Weighted
from netstore.networks import Graph
from netstore.sampling.draws import all_drawn

#: Longer rows are not totalled if a single one that was missed would stand for so many times the vertices.
_MAX_WEIGHT = 100


@dataclass(frozen=True)
class FromInduced:
    """A sample from `total` vertices: a fixed number of them, or each with the `probability` given."""

    builder: EstimatesBuilder
    total: int
    probability: float | None = None

    @property
    def n(self) -> int:
        return self.builder.stats.size

    @property
    def p(self) -> float:
        return self.n / self.total if self.probability is None else self.probability

    def _inclusion(self, members: np.ndarray | int) -> np.ndarray:
        members = np.asarray(members)
        return (
            all_drawn(self.total, self.n, members) if self.probability is None else self.probability**members
        )

    def _total(
        self, value: float, parts: np.ndarray, overlap: float, least: float, one: float, order: int
    ) -> Estimate:
        """A total of items that take about `order` vertices, given each vertex's part in it.

        `overlap` holds the terms of the variance for two or more vertices, and `least` those for whole items,
        which are a lower bound. `one` is what a single item that the sample missed would add.
        """
        fpc, level = 1 - self.p, self.builder.level
        deviations = parts - parts.mean() if self.probability is None else parts
        variance = max(fpc * float(deviations @ deviations) + overlap, least)
        slope = max(fpc * skew_slope(deviations), fpc * one)
        found = skewed(value, variance, slope, t_quantile(level, self.n - 1), least=0.0)
        return with_hubs(found, value, variance, fpc * parts, level, order=order)

    def _of_sets(self, items: VertexSets, one: float) -> Estimate:
        """The total of items' values.

        VertexSets on the same vertices are pooled. Other overlaps of two or more vertices are counted once
        for each, which is exact for pairs and cautious beyond.
        """
        fpc, members = 1 - self.p, np.diff(items.offsets)
        weighted = items.values / self._inclusion(members)
        parts = np.bincount(items.vertex, weighted[items.item], self.n)
        sets = items.over(np.add, pl.int_range(self.n, eager=True).hash().to_numpy())
        pooled = (
            pl.DataFrame({"set": sets, "value": weighted, "members": members})
            .group_by("set", maintain_order=True)
            .agg(pl.col("value").sum(), pl.col("members").first())
        )
        squares = np.bincount(pooled["members"], pooled["value"].to_numpy() ** 2)
        j = np.arange(len(squares))
        overlap, least = -float(squares @ (j * fpc - 1 + self.p**j)), float(squares @ fpc**j)
        return self._total(weighted.sum(), parts, overlap, least, one, 2)

    def estimate(self) -> None:
        builder, stats = self.builder, self.builder.stats
        builder.add("vertices", exact(self.total), methods.KNOWN)
        if self.probability is None:
            units = Weighted.uniform(np.ones(self.n), self.total, builder.level)
            builder.add_vertex_means(units, np.arange(self.n))
        if not self._inclusion(2):
            builder.rule_out("the sample is too small to hold a tie")
            return
        if stats.network.modes and self.p < 0.5:
            builder.rule_out(
                "a few vertices of one mode can hold most of the ties, and this sample would not show them. "
                "Sampling with `incident=True` has no such fault"
            )
        elif stats.pairwise:
            self._pairs()
        else:
            self._longer_rows()

    def _longer_rows(self) -> None:
        """Large interactions are nearly always missed, so intervals allow for larger ones than any seen."""
        builder, stats, rows = self.builder, self.builder.stats, self.builder.stats.row_members
        longer = int(stats.rows.sizes.max(initial=0)) + 1
        if len(rows.values) and self.p**longer * _MAX_WEIGHT * self.total > 1:
            one = self.p**-longer
            builder.add_total(stats.noun, self._of_sets(rows, one))
            appearances = rows._replace(values=rows.values * stats.rows.sizes)
            builder.add_degrees(self._of_sets(appearances, one * longer), self.total)
        if self.p == 1 and len(rows.values):
            builder.add("mean_size", exact(builder.naive["mean_size"]), methods.KNOWN)
        builder.rule_out(
            "an interaction is seen only if all its members are sampled, so large ones are nearly always "
            "missed. Sampling with `incident=True` has no such fault"
        )

    def _pairs(self) -> None:
        builder, stats, one = self.builder, self.builder.stats, 1 / self._inclusion(2).item()
        count = self._of_sets(stats.row_members, one)
        builder.add_total(stats.noun, count)
        builder.add_degrees(scaled(count, 2), self.total)
        if stats.has_ties:
            builder.add_total("ties", self._of_sets(stats.pair_ends(stats.ties), one))
        if stats.has_triangles and self._inclusion(3):
            builder.add_total("triangles", self._triangles())
        builder.rule_out("a triangle takes three vertices", "triangles")
        if self.probability is not None:
            builder.rule_out("the vertices left without a tie were dropped from the sample")
            return
        simple = isinstance(stats.network, Graph) and not stats.network.directed
        measure, seen = "degree" if simple else "neighbours", stats.graph.degrees
        if self.p == 1:
            builder.add_census_shares(measure)
        elif seen.any() and can_extrapolate(seen, self.p, builder.level):
            builder.add_distribution(measure, self._shares(seen), methods.SMOOTHED)
        builder.rule_out("the sample is too thin to show the low degrees")

    def _shares(self, seen: np.ndarray) -> list[Estimate]:
        """The distribution of the vertices' neighbours, given how many of each one's were `seen`.

        Vertices share neighbours, so a sample with too few or too many hubs thins them all at another rate
        than its own. The intervals span the rates that the interval for the ties allows.
        """
        ties, rate = self.builder.estimates["ties"], (self.n - 1) / (self.total - 1)
        factors = np.sqrt(ties.estimate / np.array([ties.estimate, ties.low, ties.high]))
        best, *others = (
            BinomialDeconvolution(seen, min(p, (1 + rate) / 2), self.builder.level, zeros=True).shares(self.p)
            for p in rate * factors
        )
        return [spanning(each) for each in zip_longest(best, *others, fillvalue=exact(0))][: len(best)]

    def _triangles(self) -> Estimate:
        stats, fpc, weight = self.builder.stats, 1 - self.p, 1 / self._inclusion(3).item()
        through = weight * stats.triangles
        value = through.sum() / 3
        alone = fpc**3 * weight * value
        parts = stats.pair_ends(stats.links)._replace(values=through).shares()
        found = self._total(value, parts, alone - fpc**2 * float(through @ through), alone, weight, 3)
        # If none is seen, only the ties bound them, for a few hubs can hold nearly all the triangles.
        most = most_triangles(self.builder.estimates["ties"].high or 0.0)
        high = most if fpc and not value else min(found.high or 0.0, max(most, value))
        return replace(found, high=high)
