"""Estimates from uniform seeds, all of whose rows are in the sample."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netstore.core.results import Estimate
from netstore.inference.estimates import result as methods
from netstore.inference.estimates.intervals import exact, scaled, with_hubs
from netstore.inference.estimates.result import EstimatesBuilder
from netstore.inference.estimates.statistics import Statistics, VertexSets
from netstore.inference.estimates.waves import Waves
from netstore.inference.estimates.weighted import Weighted
from netstore.sampling.design import Estimator


@dataclass(frozen=True)
class FromSeeds:
    """`seeds` out of `total` vertices, and what the scheme's `estimator` says was kept around them."""

    builder: EstimatesBuilder
    seeds: np.ndarray
    total: int
    estimator: Estimator

    @property
    def stats(self) -> Statistics:
        return self.builder.stats

    @cached_property
    def units(self) -> Weighted:
        return Weighted.uniform(np.ones(len(self.seeds)), self.total, self.builder.level)

    @cached_property
    def reached(self) -> Waves:
        return Waves.of(self.stats, self.seeds, self.total, self.builder.level, self.estimator.waves)

    def estimate(self) -> None:
        builder, stats, rows = self.builder, self.stats, self.stats.row_members
        builder.add("vertices", exact(self.total), methods.KNOWN)
        count, method = self._total(rows)
        builder.add_total(stats.noun, count, method)
        if stats.pairwise:
            builder.add_degrees(scaled(count, 2), self.total, method)
        else:
            appearances = rows._replace(values=rows.values * stats.rows.sizes)
            builder.add_degrees(self._total(appearances)[0], self.total, method)
            mean_size = self.units.ratio(appearances.shares()[self.seeds], rows.shares()[self.seeds])
            builder.add("mean_size", mean_size, methods.REWEIGHTED)
        if stats.has_ties:
            builder.add_total("ties", *self._ties())
        if self.estimator.triangles and stats.has_triangles:
            builder.add_total("triangles", *self._triangles())
        builder.rule_out("the ties among a sampled vertex's neighbours were not observed", "triangles")
        builder.add_degree_shares(self.units, stats.network.degrees[self.seeds])
        builder.add_vertex_means(self.units, self.seeds)

    def _total(self, items: VertexSets) -> tuple[Estimate, str]:
        if not self.estimator.waves:
            return self._from_shares(items), methods.HORVITZ_THOMPSON
        total = self.reached.touching if self.estimator.incident else self.reached.within
        return total(items), methods.LEAVE_ONE_OUT

    def _ties(self) -> tuple[Estimate, str]:
        ties = self.stats.pair_ends(self.stats.ties)
        if self.estimator.incident or self.stats.pairwise:
            return self._total(ties)
        # A longer row that leaves the sample may tie two vertices of the last wave, but none of an earlier.
        inner = self.estimator._replace(waves=self.estimator.waves - 1, incident=True)
        return replace(self, estimator=inner)._total(ties)

    def _triangles(self) -> tuple[Estimate, str]:
        if self.estimator.waves:
            return self.reached.triangles(), methods.LEAVE_ONE_OUT
        links = self.stats.pair_ends(self.stats.links)
        return self._total(links._replace(values=self.stats.triangles / 3))

    def _from_shares(self, items: VertexSets) -> Estimate:
        """The weighted total of the seeds' shares, each item being shared equally among its vertices.

        Seeds seldom include a hub, but their neighbours do, and those show the variance that is missed.
        """
        units, parts = self.units, items.shares()
        found, weight = units.total(parts[self.seeds]), units.weights[0]
        if found.estimate is None or found.se is None or not units.fpc:
            return found
        squares = np.maximum(parts**2, weight**2 * self._squares_from_seeds(items)).sum()
        variance = max(units.fpc * weight * (squares - found.estimate**2 / self.total), found.se**2)
        centre = max(found.estimate, parts.sum())
        return with_hubs(found, centre, variance, (weight - 1) * parts[self.seeds], units.level)

    def _squares_from_seeds(self, items: VertexSets) -> np.ndarray:
        """For each vertex, the sum over pairs of different seeds of the product of its shares with them."""
        from scipy.sparse import csr_array

        sizes = np.diff(items.offsets)
        holds = csr_array((np.ones(len(items.vertex)), items.vertex, items.offsets), (len(sizes), items.size))
        shared = (holds[:, self.seeds].T * (items.values / np.maximum(sizes * (sizes - 1), 1))) @ holds
        squares = shared.sum(axis=0) ** 2 - (shared**2).sum(axis=0)
        squares[self.seeds] = 0
        return squares
