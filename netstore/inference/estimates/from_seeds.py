"""Estimates from uniform seeds, all of whose rows are in the sample.

A snowball's totals come from leaving out one seed at a time.
The waves nearly always reach the hubs, so what lies among those need not be estimated. What the other seeds
reach is counted as it is. The seed that is left out is a uniform draw from the rest of the vertices, and
stands for what the others miss (Des Raj 1956). The mean over the seeds is exactly unbiased, and a hub gets
a large weight only in the rare sample where no other seed reaches it.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netstore.core.results import Estimate
from netstore.inference.estimates import result as methods
from netstore.inference.estimates.intervals import (
    MIN_FREEDOM,
    exact,
    half_width,
    scaled,
    skewed,
    t_quantile,
    with_hubs,
)
from netstore.inference.estimates.result import Estimation
from netstore.inference.estimates.statistics import Statistics, VertexSets
from netstore.inference.estimates.weighted import Weighted
from netstore.numerics import ragged


@dataclass
class FromSeeds(Estimation):
    """A sample around uniform `seeds` out of `total` vertices. The `estimator` says what was kept."""

    def __post_init__(self) -> None:
        snowball = "wave" in self.design.vertex_columns
        self.seeds = np.flatnonzero(self.column("wave") == 0 if snowball else self.column("draws") > 0)
        self.check_size(len(self.seeds), repeats_merge=True)
        self.total = self.design.parent.declared_vertices
        self.units = Weighted.uniform(np.ones(len(self.seeds)), self.total, self.level)

    @cached_property
    def reached(self) -> Waves:
        return Waves(self.stats, self.seeds, self.total, self.level, self.estimator.waves)

    def estimate(self) -> None:
        stats, rows = self.stats, self.stats.row_members
        self.add("vertices", exact(self.total), methods.KNOWN)
        count, method = self._total(rows)
        self.add_total(stats.noun, count, method)
        if stats.pairwise:
            self.add_degrees(scaled(count, 2), self.total, method)
        else:
            appearances = rows._replace(values=rows.values * stats.rows.sizes)
            self.add_degrees(self._total(appearances)[0], self.total, method)
            mean_size = self.units.ratio(appearances.shares()[self.seeds], rows.shares()[self.seeds])
            self.add("mean_size", mean_size, methods.REWEIGHTED)
        if stats.has_ties:
            self.add_total("ties", *self._ties())
        if self.estimator.triangles and stats.has_triangles:
            self.add_total("triangles", *self._triangles())
        self.rule_out("the ties among a sampled vertex's neighbours were not observed", "triangles")
        self.add_degree_shares(self.units, stats.network.degrees[self.seeds])
        self.add_vertex_means(self.units, self.seeds)

    def _total(self, items: VertexSets) -> tuple[Estimate, str]:
        """The total of the items' values, and the method that gave it."""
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
        dyads = self.stats.pair_ends(self.stats.dyads)
        return self._total(dyads._replace(values=self.stats.triangles / 3))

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


def _median_of_others(values: np.ndarray) -> np.ndarray:
    """For each value, the lower median of the rest, or 0 if there are none."""
    if len(values) < 2:
        return np.zeros(len(values))
    middle = np.sort(values)[len(values) // 2 - 1 :]
    return np.where(values > middle[0], float(middle[0]), float(middle[1]))


class Waves:
    """Leave-one-out totals from what uniform `seeds` out of `total` vertices reach in `count` waves."""

    def __init__(self, stats: Statistics, seeds: np.ndarray, total: int, level: float, count: int) -> None:
        self.stats, self.seeds, self.total, self.level = stats, seeds, total, level
        rows = stats.row_members
        first, last = np.full(stats.size, len(seeds), np.int32), np.full(stats.size, -1, np.int32)
        first[seeds] = last[seeds] = np.arange(len(seeds))
        for _ in range(count):
            before = last - first
            for extreme, places in ((np.minimum, first), (np.maximum, last)):
                extreme.at(places, rows.vertex, rows.reduce(extreme, places)[rows.item])
            if np.array_equal(before, last - first):
                break
        #: For each vertex, the indices of the first and last seeds that reach it. `last` is -1 if none does.
        self.first, self.last = first, last
        #: Whether exactly one seed reaches each vertex.
        self.alone = first == last

    def _by_seed(self, parts: np.ndarray) -> np.ndarray:
        """For each seed, the sum of `parts` over the vertices that it alone reaches."""
        return np.bincount(self.first[self.alone], parts[self.alone], len(self.seeds))

    def within(self, items: VertexSets) -> Estimate:
        """The total of items that are seen if all their vertices are reached.

        Such an item is lost with the only seed of any of its vertices, and is shared among those vertices.
        """
        values = items.values * (items.reduce(np.minimum, self.last) >= 0)
        alone = self.alone[items.vertex]
        item, vertex = items.item[alone], items.vertex[alone]
        keys = ragged.pair_keys(item, self.first[vertex], True)
        _, group, sharers = np.unique(keys, return_inverse=True, return_counts=True)
        parts = np.bincount(vertex, values[item] / sharers[group], items.size)
        return self._total(values.sum(), parts, self._by_seed(parts), items)

    def triangles(self) -> Estimate:
        """As `within`, without listing the triangles."""
        stats = self.stats
        dyads = stats.pair_ends(stats.dyads)
        reached = dyads.reduce(np.minimum, self.last) >= 0
        through = stats.triangles_among(reached)
        inner = reached & (dyads.reduce(np.minimum, self.first) == dyads.reduce(np.maximum, self.last))
        # A vertex has all of a triangle, less a half for each other vertex of the same seed, plus a third
        # if there are two.
        kept = through - inner * (through - stats.triangles_among(inner) / 3)
        parts = dyads._replace(values=kept).shares() * self.alone
        every = dyads._replace(values=stats.triangles / 3)
        return self._total(through.sum() / 3, parts, self._by_seed(parts), every, parts.max(initial=0))

    def touching(self, items: VertexSets) -> Estimate:
        """The total of items that are seen if any of their vertices is reached."""
        first, last = items.reduce(np.minimum, self.first), items.reduce(np.maximum, self.last)
        alone = first == last
        lost = np.bincount(first[alone], items.values[alone], len(self.seeds))
        parts = items._replace(values=items.values * alone).shares()
        return self._total(items.values @ (last >= 0), parts, lost, items)

    def _total(
        self, seen: float, parts: np.ndarray, lost: np.ndarray, items: VertexSets, large: float = 1.0
    ) -> Estimate:
        """`lost` is what would not be `seen` without each seed, and `parts` shares it among the vertices.

        The interval allows for unreached vertices whose parts are at least as `large`.
        """
        n, own, alone = len(self.seeds), parts[self.seeds], self.alone[self.seeds]
        weight = (self.total - n) / n
        if not weight:
            return exact(seen)
        # The number of vertices that the other seeds miss is known. Each is credited with a usual share,
        # so that the seed need only stand for the departures from it.
        usual = _median_of_others(items.shares()[self.seeds])
        missed = self.total - np.count_nonzero(self.last >= 0) + self._by_seed(self.alone)
        departures = own - usual * alone
        value = float(np.mean(seen - lost + usual * missed + (self.total - n + 1) * departures))
        if n < 2:
            return Estimate(value)
        # Vertices that would reach one another are missed together, which adds to the seeds' own variance.
        together = 2 * own @ (lost - own) * departures.var() / np.mean(own**2) if own.any() else 0.0
        variance = weight * (self.total * departures.var(ddof=1) + together)
        if not alone.any():
            # No seed is a departure from the usual share, so that share is untested.
            variance = np.mean(usual * missed) ** 2
        # The vertices that only one seed reaches show how large the parts of unreached ones can be.
        large = max(large, parts @ parts / parts.sum() if parts.any() else 1.0)
        freedom = max(alone.sum() - 1, MIN_FREEDOM)
        found = skewed(value, variance, 0.0, t_quantile(self.level, freedom), least=0.0)
        high = max(value, seen) + half_width(variance, weight * large, t_quantile(self.level, n - 1))
        return replace(found, high=float(high))
