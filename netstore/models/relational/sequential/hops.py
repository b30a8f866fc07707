"""Hops from one member to the next, and their counts over a long past."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from netstore.models.relational.sequential.urns import UrnCounts
from netstore.networks import Interactions
from netstore.numerics.ragged import key_pairs, offsets_of, pair_keys
from netstore.stats.ordering import follows_another

#: The latest hops of each vertex are looked for among this many at a time.
_CHUNK = 1 << 16


class Hops(NamedTuple):
    """`target[i]` came straight after `source[i]`, in a row that stands for `weights[i]` interactions."""

    source: np.ndarray
    target: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, network: Interactions, first: int, last: int) -> Hops:
        """The hops in the rows from `first` up to `last`."""
        offsets = network.offsets[first : last + 1]
        members, later = network.members[offsets[0] : offsets[-1]], follows_another(offsets - offsets[0])
        source, target = members[:-1][later[1:]], members[later]
        if network.count is None:
            return cls(source, target, np.ones(len(source), np.int8))
        return cls(source, target, np.repeat(network.weights[first:last], np.diff(offsets) - 1))

    def both_ways(self) -> Hops:
        """Each hop, and then its reverse."""
        ends = np.column_stack((self.source, self.target))
        return Hops(ends.reshape(-1), ends[:, ::-1].reshape(-1), np.repeat(self.weights, 2))

    def latest(self, vertices: np.ndarray, number: int) -> Hops:
        """At least the last `number` hops from, and to, each of the marked vertices, with a weight of 0."""
        kept = np.zeros(len(self.source), bool)
        for ends in (self.source, self.target):
            wanted = np.where(vertices, number, 0)
            for start in reversed(range(0, len(ends), _CHUNK)):
                part = slice(start, start + _CHUNK)
                found = wanted[ends[part]] > 0
                np.subtract.at(wanted, ends[part][found], 1)
                kept[part] |= found
        return Hops(self.source[kept], self.target[kept], np.zeros(np.count_nonzero(kept), np.int64))


class HopCounts:
    """The urns of the vertices that came after and before each vertex, once all these hops are in.

    It keeps one key for each hop, sorted in place, so that a count is the length of a run of keys. A hop
    that is not `directed` has its smaller end first, and counts both ways.
    """

    def __init__(self, hops: Hops, vertices: int, directed: bool) -> None:
        self._keys, self._directed = pair_keys(hops.source, hops.target, directed), directed
        counted = hops.weights.max(initial=1) > 1
        self._running = offsets_of(hops.weights[np.argsort(self._keys)]) if counted else None
        self._keys.sort()
        self._sent, self._received, self._partners = np.zeros((3, vertices), np.int64)
        for start in range(0, len(self._keys), _CHUNK):
            places = np.arange(start, min(start + _CHUNK, len(self._keys)))
            source, target = key_pairs(self._keys[places])
            weights = self._between(places, places + 1)
            first = (places == 0) | (self._keys[places] != self._keys[places - 1])
            np.add.at(self._sent, source, weights)
            np.add.at(self._received if directed else self._sent, target, weights)
            np.add.at(self._partners, source[first], 1)
            if not directed:
                np.add.at(self._partners, target[first & (source != target)], 1)

    def after(self, vertex: np.ndarray, other: np.ndarray) -> UrnCounts:
        """The other's count among those that came after each vertex."""
        return UrnCounts(self._count(vertex, other), self._sent[vertex], self._partners[vertex])

    def before(self, vertex: np.ndarray, other: np.ndarray) -> UrnCounts:
        """The other's count among those that came before each vertex. The distinct ones are not counted."""
        return UrnCounts(self._count(other, vertex), self._received[vertex], np.zeros(len(vertex)))

    def _count(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        # Searching in order keeps the search within the cache.
        keys, places = np.unique(pair_keys(source, target, self._directed), return_inverse=True)
        count = self._between(np.searchsorted(self._keys, keys), np.searchsorted(self._keys, keys, "right"))
        return count[places] if self._directed else count[places] * (1 + (source == target))

    def _between(self, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
        return stop - start if self._running is None else self._running[stop] - self._running[start]
