"""A log as a sequence in which things recur: its vertices, or its distinct interactions."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netstore.networks import Interactions
from netstore.networks.columns import offsets_of
from netstore.stats.ties import tie_numbers


@dataclass(frozen=True, eq=False)
class Sightings:
    """Row `i` shows `items[offsets[i]:offsets[i + 1]]`, and `clock[i]` interactions came before it.

    Items are numbered below `kinds`. The last entry of `clock` is the number of interactions.
    """

    items: np.ndarray
    offsets: np.ndarray
    clock: np.ndarray
    kinds: int

    @classmethod
    def of(cls, network: Interactions) -> tuple[Sightings, Sightings]:
        """The sightings of a network's vertices, and of its ties."""
        rows = np.arange(network.rows + 1)
        clock = rows if network.count is None else offsets_of(network.weights)
        ties = tie_numbers(network)
        vertices = cls(network.members, network.offsets, clock, len(network.vertices))
        return vertices, cls(ties, rows, clock, int(ties.max()) + 1)

    def head(self, rows: int) -> Sightings:
        """What was known after the first rows."""
        offsets = self.offsets[: rows + 1]
        return Sightings(self.items[: offsets[-1]], offsets, self.clock[: rows + 1], self.kinds)

    @property
    def size(self) -> int:
        """The number of interactions."""
        return int(self.clock[-1])

    @cached_property
    def widest(self) -> int:
        """The most items that one interaction has shown."""
        return int(np.diff(self.offsets).max())

    @cached_property
    def rows(self) -> np.ndarray:
        """The row of each entry of `items`."""
        return np.repeat(np.arange(len(self.offsets) - 1, dtype=np.int32), np.diff(self.offsets))

    @cached_property
    def first_rows(self) -> np.ndarray:
        """The row in which each item was first seen, in increasing order."""
        first = np.full(self.kinds, len(self.offsets), np.int32)
        np.minimum.at(first, self.items, self.rows)
        return np.sort(first[first < len(self.offsets)])

    @cached_property
    def counts(self) -> np.ndarray:
        """How often each item was seen."""
        counted = self.size != len(self.clock) - 1
        weights = np.diff(self.clock)[self.rows] if counted else None
        return np.bincount(self.items, weights, self.kinds).astype(np.int64, copy=False)

    def rows_before(self, positions: np.ndarray | float) -> np.ndarray:
        """How many rows begin within the first so many interactions."""
        return np.searchsorted(self.clock[:-1], np.ceil(positions).astype(np.int64))

    def seen(self, positions: np.ndarray | float) -> np.ndarray:
        """The growth curve: how many distinct items the first so many interactions showed."""
        return np.searchsorted(self.first_rows, self.rows_before(positions).astype(np.int32))

    def footprint(self, origin: float, spans: tuple[int, ...]) -> np.ndarray:
        """The mean number of distinct items in a window, over windows of the first `origin` interactions.

        That past is cut into as many equal blocks as the last span, and a window is a span of blocks.
        """
        blocks = spans[-1]
        ends = self.offsets[self.rows_before(np.linspace(0, origin, blocks + 1))]
        present = np.zeros(self.kinds, np.min_scalar_type(2**blocks - 1))
        for block in range(blocks):
            present[self.items[ends[block] : ends[block + 1]]] |= 1 << block
        present = present[present > 0]

        def mean(span: int) -> float:
            windows = [(2**span - 1) << start for start in range(blocks - span + 1)]
            return sum(np.count_nonzero(present & window) for window in windows) / len(windows)

        return np.array([mean(span) for span in spans])
