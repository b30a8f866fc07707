"""Estimates from all that lies within uniform vertices, or within vertices kept by the toss of a coin.

A thing with `j` different vertices is seen with a chance of about `p^j`. Under coins, the variance of a
total is estimated without bias by the sum, over sets `S` of vertices, of `-(p - 1)^|S|` times the square of
the weighted total of the things that hold `S`.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np
import polars as pl

from netstore.core.results import Estimate
from netstore.inference.estimates import findings as methods
from netstore.inference.estimates.figures import Things
from netstore.inference.estimates.findings import Findings
from netstore.inference.estimates.intervals import (
    exact,
    quantile,
    scaled,
    skew_slope,
    skewed,
    spanning,
    with_hubs,
)
from netstore.inference.estimates.unthinning import Unthinned
from netstore.inference.estimates.weighted import Weighted
from netstore.networks import Graph
from netstore.sampling.draws import all_drawn

#: Longer rows are not totalled if a single one that was missed would stand for so many times the vertices.
_HOPELESS = 100


@dataclass(frozen=True)
class FromInduced:
    """A sample from `total` vertices: a fixed number of them, or each with the `chance` given."""

    findings: Findings
    total: int
    chance: float | None = None

    @property
    def n(self) -> int:
        return self.findings.figures.size

    @property
    def p(self) -> float:
        return self.n / self.total if self.chance is None else self.chance

    def _inclusion(self, members: np.ndarray | int) -> np.ndarray:
        members = np.asarray(members)
        return all_drawn(self.total, self.n, members) if self.chance is None else self.chance**members

    def _total(
        self, value: float, parts: np.ndarray, overlap: float, least: float, one: float, order: int
    ) -> Estimate:
        """A total of things that take about `order` vertices, given each vertex's part in it.

        `overlap` holds the terms of the variance for two or more vertices, and `least` those that no luck
        in the vertices can remove. `one` is what a single thing that the sample missed would add.
        """
        keep, level = 1 - self.p, self.findings.level
        deviations = parts - parts.mean() if self.chance is None else parts
        variance = max(keep * float(deviations @ deviations) + overlap, least)
        slope = max(keep * skew_slope(deviations), keep * one)
        found = skewed(value, variance, slope, quantile(level, self.n - 1), least=0.0)
        return with_hubs(found, value, variance, keep * parts, level, order=order)

    def _of_things(self, things: Things, one: float) -> Estimate:
        """The total of things' values.

        Things on the same vertices are pooled. Other overlaps of two or more vertices are counted once for
        each, which is exact for pairs and cautious beyond.
        """
        keep, members = 1 - self.p, np.diff(things.offsets)
        weighted = things.values / self._inclusion(members)
        parts = np.bincount(things.vertex, weighted[things.thing], self.n)
        sets = things.over(np.add, pl.int_range(self.n, eager=True).hash().to_numpy())
        pooled = (
            pl.DataFrame({"set": sets, "value": weighted, "members": members})
            .group_by("set", maintain_order=True)
            .agg(pl.col("value").sum(), pl.col("members").first())
        )
        squares = np.bincount(pooled["members"], pooled["value"].to_numpy() ** 2)
        j = np.arange(len(squares))
        overlap, least = -float(squares @ (j * keep - 1 + self.p**j)), float(squares @ keep**j)
        return self._total(weighted.sum(), parts, overlap, least, one, 2)

    def estimate(self) -> None:
        findings, figures = self.findings, self.findings.figures
        findings.add("vertices", exact(self.total), methods.KNOWN)
        if self.chance is None:
            units = Weighted.uniform(np.ones(self.n), self.total, findings.level)
            findings.add_vertex_means(units, np.arange(self.n))
        if not self._inclusion(2):
            findings.rule_out("the sample is too small to hold a tie")
            return
        if figures.pairwise:
            self._pairs()
        else:
            self._longer_rows()

    def _longer_rows(self) -> None:
        """Large interactions are nearly always missed, so intervals allow for larger ones than any seen."""
        findings, figures, rows = self.findings, self.findings.figures, self.findings.figures.row_members
        longer = int(figures.rows.sizes.max(initial=0)) + 1
        if len(rows.values) and self.p**longer * _HOPELESS * self.total > 1:
            one = self.p**-longer
            findings.add_total(figures.noun, self._of_things(rows, one))
            appearances = rows._replace(values=rows.values * figures.rows.sizes)
            findings.add_degrees(self._of_things(appearances, one * longer), self.total)
        if self.p == 1 and len(rows.values):
            findings.add("mean_size", exact(findings.naive["mean_size"]), methods.KNOWN)
        findings.rule_out(
            "an interaction is seen only if all its members are sampled, so large ones are nearly always "
            "missed. Sampling with --incident has no such fault"
        )

    def _pairs(self) -> None:
        findings, figures, one = self.findings, self.findings.figures, 1 / self._inclusion(2).item()
        count = self._of_things(figures.row_members, one)
        findings.add_total(figures.noun, count)
        findings.add_degrees(scaled(count, 2), self.total)
        if figures.has_ties:
            findings.add_total("ties", self._of_things(figures.pair_ends(figures.ties), one))
        if figures.has_triangles and self._inclusion(3):
            findings.add_total("triangles", self._triangles())
        findings.rule_out("a triangle takes three vertices", "triangles")
        if self.chance is not None:
            findings.rule_out("the vertices left without a tie were dropped from the sample")
            return
        simple = isinstance(figures.network, Graph) and not figures.network.directed
        measure, seen = "degree" if simple else "neighbours", figures.graph.degrees
        if self.p == 1:
            findings.add_census_shares(measure)
        elif seen.any():
            findings.add_distribution(measure, self._shares(seen), methods.SMOOTHED)
        findings.rule_out("the sample holds no tie")

    def _shares(self, seen: np.ndarray) -> list[Estimate]:
        """The distribution of the vertices' neighbours, given how many of each one's were `seen`.

        Vertices share neighbours, so a sample with too few or too many hubs thins them all at another rate
        than its own. The intervals span the rates that the interval for the ties allows.
        """
        ties, rate = self.findings.estimates["ties"], (self.n - 1) / (self.total - 1)
        luck = np.sqrt(ties.estimate / np.array([ties.estimate, ties.low, ties.high]))
        best, *others = (
            Unthinned(seen, min(p, (1 + rate) / 2), self.findings.level, zeros=True).shares(self.p)
            for p in rate * luck
        )
        return [spanning(each) for each in zip_longest(best, *others, fillvalue=exact(0))][: len(best)]

    def _triangles(self) -> Estimate:
        figures, keep, weight = self.findings.figures, 1 - self.p, 1 / self._inclusion(3).item()
        through = weight * figures.triangles
        value = through.sum() / 3
        alone = keep**3 * weight * value
        parts = figures.pair_ends(figures.links)._replace(values=through).shares()
        found = self._total(value, parts, alone - keep**2 * float(through @ through), alone, weight, 3)
        # No graph has more triangles than a complete one with as many ties. If none is seen, that is all
        # that can be said, for a few hubs can hold nearly all of them.
        most = (2 * (self.findings.estimates["ties"].high or 0.0)) ** 1.5 / 6
        high = most if keep and not value else min(found.high or 0.0, max(most, value))
        return replace(found, high=high)
