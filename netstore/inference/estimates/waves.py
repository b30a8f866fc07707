"""Totals from a snowball's waves, by leaving out one seed at a time.

The waves nearly always reach the hubs, so what lies among those need not be estimated. What the other seeds
reach is counted as it is. The seed that is left out is a uniform draw from the rest of the vertices, and
stands for what the others miss (Des Raj 1956). The mean over the seeds is exactly unbiased, and a hub gets
a large weight only in the rare sample where no other seed reaches it.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from netstore.core.results import Estimate
from netstore.inference.estimates.intervals import MIN_FREEDOM, exact, half_width, skewed, t_quantile
from netstore.inference.estimates.statistics import Statistics, VertexSets
from netstore.networks import columns


def _median_of_others(values: np.ndarray) -> np.ndarray:
    """For each value, the lower median of the rest, or 0 if there are none."""
    if len(values) < 2:
        return np.zeros(len(values))
    middle = np.sort(values)[len(values) // 2 - 1 :]
    return np.where(values > middle[0], float(middle[0]), float(middle[1]))


@dataclass(frozen=True)
class Waves:
    """What uniform `seeds` out of `total` vertices reach in some waves."""

    stats: Statistics
    seeds: np.ndarray
    total: int
    level: float
    #: For each vertex, the places of the first and the last seed that reach it. `last` is -1 if none does.
    first: np.ndarray
    last: np.ndarray

    @classmethod
    def of(cls, stats: Statistics, seeds: np.ndarray, total: int, level: float, count: int) -> Waves:
        rows = stats.row_members
        first, last = np.full(stats.size, len(seeds), np.int32), np.full(stats.size, -1, np.int32)
        first[seeds] = last[seeds] = np.arange(len(seeds))
        for _ in range(count):
            before = last - first
            for extreme, places in ((np.minimum, first), (np.maximum, last)):
                extreme.at(places, rows.vertex, rows.over(extreme, places)[rows.item])
            if np.array_equal(before, last - first):
                break
        return cls(stats, seeds, total, level, first, last)

    @property
    def alone(self) -> np.ndarray:
        """The vertices that only one seed reaches."""
        return self.first == self.last

    def _by_seed(self, parts: np.ndarray) -> np.ndarray:
        return np.bincount(self.first[self.alone], parts[self.alone], len(self.seeds))

    def within(self, items: VertexSets) -> Estimate:
        """The total of items that are seen if all their vertices are reached.

        Such an item is lost with the only seed of any of its vertices, and is shared among those vertices.
        """
        values = items.values * (items.over(np.minimum, self.last) >= 0)
        alone = self.alone[items.vertex]
        item, vertex = items.item[alone], items.vertex[alone]
        keys = columns.pair_keys(item, self.first[vertex], True)
        _, group, sharers = np.unique(keys, return_inverse=True, return_counts=True)
        parts = np.bincount(vertex, values[item] / sharers[group], items.size)
        return self._total(values.sum(), parts, self._by_seed(parts), items)

    def triangles(self) -> Estimate:
        """As `within`, without listing the triangles."""
        stats = self.stats
        links = stats.pair_ends(stats.links)
        reached = links.over(np.minimum, self.last) >= 0
        through = stats.triangles_among(reached)
        inner = reached & (links.over(np.minimum, self.first) == links.over(np.maximum, self.last))
        # A vertex has all of a triangle, less a half for each other vertex of the same seed, plus a third
        # if there are two.
        kept = through - inner * (through - stats.triangles_among(inner) / 3)
        parts = links._replace(values=kept).shares() * self.alone
        every = links._replace(values=stats.triangles / 3)
        return self._total(through.sum() / 3, parts, self._by_seed(parts), every, parts.max(initial=0))

    def touching(self, items: VertexSets) -> Estimate:
        """The total of items that are seen if any of their vertices is reached."""
        first, last = items.over(np.minimum, self.first), items.over(np.maximum, self.last)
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
        found = skewed(
            value, variance, 0.0, t_quantile(self.level, max(alone.sum() - 1, MIN_FREEDOM)), least=0.0
        )
        high = max(value, seen) + half_width(variance, weight * large, t_quantile(self.level, n - 1))
        return replace(found, high=float(high))
