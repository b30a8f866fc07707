"""Estimates from all that lies within uniform vertices, or within vertices kept by the toss of a coin.

A thing with `j` different vertices is seen with a chance of about `p^j`. Under coins, the variance of a
total is estimated without bias by the sum, over sets `S` of vertices, of `-(p - 1)^|S|` times the square of
the weighted total of the things that hold `S`.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from netstore.inference.estimates import findings as methods
from netstore.inference.estimates.figures import degree_class
from netstore.inference.estimates.findings import Findings
from netstore.inference.estimates.intervals import Weighted, exact, quantile, scaled, skew_slope, skewed
from netstore.inference.estimates.unthinning import Unthinned
from netstore.networks import Graph, columns
from netstore.results import Estimate
from netstore.sampling.draws import all_drawn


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

    def _interval(
        self, value: float, at_vertices: np.ndarray, overlap: float, least: float, one: float
    ) -> Estimate:
        """`overlap` holds the terms of the variance for two or more vertices, and `least` those that no
        luck in the vertices can remove. `one` is the weight of a typical thing."""
        keep = 1 - self.p
        deviations = at_vertices - at_vertices.mean() if self.chance is None else at_vertices
        variance = max(keep * float(deviations @ deviations) + overlap, least)
        slope = max(keep * skew_slope(deviations), one - 1)
        return skewed(value, variance, slope, quantile(self.findings.level, max(self.n - 1, 1)), least=0.0)

    def _of_sets(
        self, thing: np.ndarray, vertex: np.ndarray, values: np.ndarray
    ) -> tuple[Estimate, np.ndarray]:
        """The total of values on things, given their different vertices, and each vertex's part in it.

        Things on the same vertices are pooled. Other overlaps of two or more vertices are counted once for
        each, which is exact for pairs and cautious beyond.
        """
        keep, members = 1 - self.p, np.bincount(thing, minlength=len(values))
        weighted = values / self._inclusion(members)
        at_vertices = np.bincount(vertex, weighted[thing], self.n)
        sets = (
            pl.DataFrame({"thing": thing, "vertex": vertex})
            .group_by("thing")
            .agg(pl.col("vertex").sort())
            .sort("thing")
        )
        pooled = sets.with_columns(y=weighted).group_by("vertex", maintain_order=True).agg(pl.col("y").sum())
        y, j = pooled["y"].to_numpy(), pooled["vertex"].list.len().to_numpy().astype(float)
        overlap, least = -(y**2) @ (j * keep - 1 + self.p**j), y**2 @ keep**j
        return self._interval(
            weighted.sum(), at_vertices, overlap, least, 1 / self._inclusion(2).item()
        ), at_vertices

    def estimate(self) -> None:
        findings, figures = self.findings, self.findings.figures
        findings.add("vertices", exact(self.total), methods.KNOWN)
        if self.chance is None:
            units = Weighted(np.full(self.n, 1 / self.p), findings.level, 1 - self.p, np.ones(self.n))
            findings.add_vertex_means(units, np.arange(self.n))
        if not self._inclusion(2):
            findings.rule_out("the sample is too small to hold a tie")
            return
        rows = figures.rows
        row, vertex = rows.memberships()
        count, count_parts = self._of_sets(row, vertex, rows.weights)
        degree, degree_parts = self._of_sets(row, vertex, rows.weights * rows.sizes)
        findings.add_total(figures.noun, count)
        findings.add_total("total_degree", degree)
        mean_degree = scaled(findings.estimates["total_degree"], 1 / self.total)
        findings.add("mean_degree", mean_degree, methods.HORVITZ_THOMPSON)
        if figures.pairwise:
            self._pairs()
            return
        if count.estimate and degree.estimate:
            mean = degree.estimate / count.estimate
            parts = (degree_parts - mean * count_parts) / count.estimate
            findings.add("mean_size", self._interval(mean, parts, 0.0, 0.0, 1.0), methods.REWEIGHTED)
        if self.p < 1:
            findings.notes.append(
                "An interaction is seen only if all its members are sampled, so large ones are nearly always "
                "missed, and the intervals cannot show it. Sampling with --incident has no such fault."
            )
        findings.rule_out("a pair is seen only through interactions whose other members were also sampled")

    def _pairs(self) -> None:
        findings, figures = self.findings, self.findings.figures
        if figures.has_ties:
            keys = figures.ties.key
            ends = np.column_stack(columns.key_pairs(keys)).reshape(-1)
            ties, _ = self._of_sets(np.arange(len(ends)) // 2, ends, np.ones(len(keys)))
            findings.add_total("ties", ties)
        if self._inclusion(3):
            findings.add_total("triangles", self._triangles())
        findings.rule_out("a triangle takes three vertices", "triangles")
        if self.chance is not None:
            findings.rule_out("the vertices left without a tie were dropped from the sample")
            return
        simple = isinstance(figures.network, Graph) and not figures.network.directed
        measure, seen = "degree" if simple else "neighbours", figures.graph.degrees
        if self.p == 1:
            findings.add_distribution(
                measure, [exact(n / self.n) for n in np.bincount(degree_class(seen))], methods.KNOWN
            )
        elif seen.any():
            fitted = Unthinned(seen, (self.n - 1) / (self.total - 1), findings.level, zeros=True)
            findings.add_distribution(measure, fitted.shares(self.p), methods.SMOOTHED)
        findings.rule_out("the sample holds no tie")

    def _triangles(self) -> Estimate:
        figures, keep, weight = self.findings.figures, 1 - self.p, 1 / self._inclusion(3).item()
        through = weight * figures.triangles
        value = through.sum() / 3
        alone = keep**3 * weight * value
        at_vertices = figures.at_vertices(figures.links.key, through) / 2
        return self._interval(value, at_vertices, alone - keep**2 * through @ through, alone, weight)
