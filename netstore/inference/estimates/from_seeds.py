"""Estimates from uniform seeds, all of whose rows are in the sample."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netstore.core.results import Estimate
from netstore.inference.estimates import findings as methods
from netstore.inference.estimates.figures import Figures, Things
from netstore.inference.estimates.findings import Findings
from netstore.inference.estimates.intervals import exact, scaled, with_hubs
from netstore.inference.estimates.waves import Waves
from netstore.inference.estimates.weighted import Weighted


@dataclass(frozen=True)
class FromSeeds:
    """`seeds` out of `total` vertices, and all within so many whole `waves` or, if `incident`, touching them.

    If `closed`, the rows among each seed's neighbours are in the sample, and with them its triangles.
    """

    findings: Findings
    seeds: np.ndarray
    total: int
    waves: int
    incident: bool
    closed: bool

    @property
    def figures(self) -> Figures:
        return self.findings.figures

    @cached_property
    def units(self) -> Weighted:
        return Weighted.uniform(np.ones(len(self.seeds)), self.total, self.findings.level)

    @cached_property
    def reached(self) -> Waves:
        return Waves.of(self.figures, self.seeds, self.total, self.findings.level, self.waves)

    def estimate(self) -> None:
        findings, figures, rows = self.findings, self.figures, self.figures.row_members
        findings.add("vertices", exact(self.total), methods.KNOWN)
        count, method = self._total(rows)
        findings.add_total(figures.noun, count, method)
        if figures.pairwise:
            findings.add_degrees(scaled(count, 2), self.total, method)
        else:
            appearances = rows._replace(values=rows.values * figures.rows.sizes)
            findings.add_degrees(self._total(appearances)[0], self.total, method)
            mean_size = self.units.ratio(appearances.shares()[self.seeds], rows.shares()[self.seeds])
            findings.add("mean_size", mean_size, methods.REWEIGHTED)
        if figures.has_ties:
            findings.add_total("ties", *self._ties())
        if self.closed and figures.has_triangles:
            findings.add_total("triangles", *self._triangles())
        findings.rule_out("the ties among a sampled vertex's neighbours were not observed", "triangles")
        findings.add_degree_shares(self.units, figures.network.degrees[self.seeds])
        findings.add_vertex_means(self.units, self.seeds)

    def _total(self, things: Things) -> tuple[Estimate, str]:
        if not self.waves:
            return self._from_shares(things), methods.HORVITZ_THOMPSON
        total = self.reached.touching if self.incident else self.reached.within
        return total(things), methods.LEAVE_ONE_OUT

    def _ties(self) -> tuple[Estimate, str]:
        ties = self.figures.pair_ends(self.figures.ties)
        if self.incident or self.figures.pairwise:
            return self._total(ties)
        # A longer row that leaves the sample may tie two vertices of the last wave, but none of an earlier.
        return replace(self, waves=self.waves - 1, incident=True)._total(ties)

    def _triangles(self) -> tuple[Estimate, str]:
        if self.waves:
            return self.reached.triangles(), methods.LEAVE_ONE_OUT
        links = self.figures.pair_ends(self.figures.links)
        return self._total(links._replace(values=self.figures.triangles / 3))

    def _from_shares(self, things: Things) -> Estimate:
        """The weighted total of the seeds' shares, each thing being shared equally among its vertices.

        Seeds seldom include a hub, but their neighbours do, and those show the variance that is missed.
        """
        units, parts = self.units, things.shares()
        found, weight = units.total(parts[self.seeds]), units.weights[0]
        if found.estimate is None or found.se is None or not units.keep:
            return found
        squares = np.maximum(parts**2, weight**2 * self._squares_from_seeds(things)).sum()
        variance = max(units.keep * weight * (squares - found.estimate**2 / self.total), found.se**2)
        centre = max(found.estimate, parts.sum())
        return with_hubs(found, centre, variance, (weight - 1) * parts[self.seeds], units.level)

    def _squares_from_seeds(self, things: Things) -> np.ndarray:
        """For each vertex, the sum over pairs of different seeds of the product of its shares with them."""
        from scipy.sparse import csr_array

        sizes = np.diff(things.offsets)
        holds = csr_array(
            (np.ones(len(things.vertex)), things.vertex, things.offsets), (len(sizes), things.size)
        )
        shared = (holds[:, self.seeds].T * (things.values / np.maximum(sizes * (sizes - 1), 1))) @ holds
        squares = shared.sum(axis=0) ** 2 - (shared**2).sum(axis=0)
        squares[self.seeds] = 0
        return squares
