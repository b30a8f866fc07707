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
from netstore.inference.estimates.result import Estimation
from netstore.inference.estimates.statistics import VertexSets, max_triangles
from netstore.inference.estimates.weighted import Weighted
from netstore.networks import Graph
from netstore.sampling.draws import all_drawn

#: Longer rows are not totalled if a single one that was missed would stand for so many times the vertices.
_MAX_WEIGHT = 100


@dataclass
class FromInduced(Estimation):
    """A sample of `n` out of `total` vertices, at the rate `p`. Unless `bernoulli`, `n` was fixed."""

    def __post_init__(self) -> None:
        self.n, self.total = self.stats.size, self.design.parent.declared_vertices
        self.bernoulli = self.design.probability is not None
        self.p = self.n / self.total if self.design.probability is None else self.design.probability
        if not self.bernoulli:
            self.check_size(self.n, repeats_merge=True)

    def _inclusion(self, members: np.ndarray | int) -> np.ndarray:
        """The probability that so many given vertices are all in the sample."""
        members = np.asarray(members)
        return self.p**members if self.bernoulli else all_drawn(self.total, self.n, members)

    def _total(
        self, value: float, parts: np.ndarray, overlap: float, least: float, one: float, order: int
    ) -> Estimate:
        """A total of items that take about `order` vertices, given each vertex's part in it.

        `overlap` holds the terms of the variance for two or more vertices, and `least` those for whole items,
        which are a lower bound. `one` is what a single item that the sample missed would add.
        """
        fpc = 1 - self.p
        deviations = parts if self.bernoulli else parts - parts.mean()
        variance = max(fpc * float(deviations @ deviations) + overlap, least)
        slope = max(fpc * skew_slope(deviations), fpc * one)
        found = skewed(value, variance, slope, t_quantile(self.level, self.n - 1), least=0.0)
        return with_hubs(found, value, variance, fpc * parts, self.level, order=order)

    def _of_sets(self, items: VertexSets, one: float) -> Estimate:
        """The total of items' values.

        Items on the same vertices are pooled. Other overlaps of two or more vertices are counted once
        for each, which is exact for pairs and cautious beyond.
        """
        fpc, members = 1 - self.p, np.diff(items.offsets)
        weighted = items.values / self._inclusion(members)
        parts = np.bincount(items.vertex, weighted[items.item], self.n)
        sets = items.reduce(np.add, pl.int_range(self.n, eager=True).hash().to_numpy())
        table = pl.DataFrame({"set": sets, "value": weighted, "members": members})
        pooled = table.group_by("set", maintain_order=True).agg(pl.sum("value"), pl.first("members"))
        squares = np.bincount(pooled["members"], pooled["value"].to_numpy() ** 2)
        j = np.arange(len(squares))
        overlap, least = -float(squares @ (j * fpc - 1 + self.p**j)), float(squares @ fpc**j)
        return self._total(weighted.sum(), parts, overlap, least, one, 2)

    def estimate(self) -> None:
        self.add("vertices", exact(self.total), methods.KNOWN)
        if not self.bernoulli:
            units = Weighted.uniform(np.ones(self.n), self.total, self.level)
            self.add_vertex_means(units, np.arange(self.n))
        if not self._inclusion(2):
            self.rule_out("the sample is too small to hold a tie")
        elif self.stats.network.modes and self.p < 0.5:
            self.rule_out(
                "a few vertices of one mode can hold most of the ties, and this sample would not show them. "
                "Sampling with `incident=True` has no such fault"
            )
        elif self.stats.pairwise:
            self._pairs()
        else:
            self._longer_rows()

    def _longer_rows(self) -> None:
        """Large interactions are nearly always missed, so intervals allow for larger ones than any seen."""
        stats, rows = self.stats, self.stats.row_members
        longer = int(stats.rows.sizes.max(initial=0)) + 1
        if len(rows.values) and self.p**longer * _MAX_WEIGHT * self.total > 1:
            one = self.p**-longer
            self.add_total(stats.noun, self._of_sets(rows, one))
            appearances = rows._replace(values=rows.values * stats.rows.sizes)
            self.add_degrees(self._of_sets(appearances, one * longer), self.total)
        if self.p == 1 and len(rows.values):
            self.add("mean_size", exact(self.naive["mean_size"]), methods.KNOWN)
        self.rule_out(
            "an interaction is seen only if all its members are sampled, so large ones are nearly always "
            "missed. Sampling with `incident=True` has no such fault"
        )

    def _pairs(self) -> None:
        """Add the estimates for a network whose rows are pairs."""
        stats, one = self.stats, 1 / self._inclusion(2).item()
        count = self._of_sets(stats.row_members, one)
        self.add_total(stats.noun, count)
        self.add_degrees(scaled(count, 2), self.total)
        if stats.has_ties:
            self.add_total("ties", self._of_sets(stats.pair_ends(stats.ties), one))
        if stats.has_triangles and self._inclusion(3):
            self.add_total("triangles", self._triangles())
        self.rule_out("a triangle takes three vertices", "triangles")
        if self.bernoulli:
            self.rule_out("the vertices left without a tie were dropped from the sample")
            return
        simple = isinstance(stats.network, Graph) and not stats.network.directed
        measure, seen = "degree" if simple else "neighbours", stats.graph.degrees
        if self.p == 1:
            self.add_census_shares(measure)
        elif seen.any() and can_extrapolate(seen, self.p, self.level):
            self.add_distribution(measure, self._shares(seen), methods.SMOOTHED)
        self.rule_out("the sample is too thin to show the low degrees")

    def _shares(self, seen: np.ndarray) -> list[Estimate]:
        """The distribution of the vertices' neighbours, given how many of each one's were `seen`.

        Vertices share neighbours, so a sample with too few or too many hubs thins them all at another rate
        than its own. The intervals span the rates that the interval for the ties allows.
        """
        ties, rate = self.estimates["ties"], (self.n - 1) / (self.total - 1)
        factors = np.sqrt(ties.estimate / np.array([ties.estimate, ties.low, ties.high]))
        best, *others = (
            BinomialDeconvolution(seen, min(p, (1 + rate) / 2), self.level, zeros=True).shares(self.p)
            for p in rate * factors
        )
        return [spanning(each) for each in zip_longest(best, *others, fillvalue=exact(0))][: len(best)]

    def _triangles(self) -> Estimate:
        """The Horvitz-Thompson estimate of the number of triangles."""
        stats, fpc, weight = self.stats, 1 - self.p, 1 / self._inclusion(3).item()
        through = weight * stats.triangles
        value = through.sum() / 3
        alone = fpc**3 * weight * value
        parts = stats.pair_ends(stats.dyads)._replace(values=through).shares()
        found = self._total(value, parts, alone - fpc**2 * float(through @ through), alone, weight, 3)
        # If none is seen, only the ties bound them, for a few hubs can hold nearly all the triangles.
        most = max_triangles(self.estimates["ties"].high or 0.0)
        high = most if fpc and not value else min(found.high or 0.0, max(most, value))
        return replace(found, high=high)
