"""A log as a sequence in which things recur: its vertices, or its distinct interactions."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from netstore.networks import Interactions
from netstore.networks.columns import distinct, offsets_of
from netstore.stats.ties import tie_keys

#: A footprint notes an item's presence in this many blocks of the past, with a bit for each.
BLOCKS = 16
#: Of more distinct interactions than this, a sample is followed. Its error is then about 0.2%.
MAX_TIES = 300_000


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
    def of(cls, network: Interactions) -> Sightings:
        """The sightings of a network's vertices."""
        clock = np.arange(network.rows + 1) if network.count is None else offsets_of(network.weights)
        return cls(network.members, network.offsets, clock, len(network.vertices))

    @classmethod
    def of_ties(cls, network: Interactions, clock: np.ndarray) -> tuple[Sightings, int]:
        """The sightings of about `MAX_TIES` distinct interactions at most, and how many there are in all.

        A hash chooses which, so each one that is followed keeps all its sightings.
        """
        keys = pl.Series(tie_keys(network))
        ties = len(distinct(keys.to_numpy()))
        followed = (keys.hash() % ties < MAX_TIES).to_numpy()
        items = keys.filter(followed).rank("dense").cast(pl.Int32).to_numpy() - 1
        return cls(items, offsets_of(followed), clock, int(items.max()) + 1), ties

    def head(self, rows: int) -> Sightings:
        """What was known after the first rows."""
        offsets = self.offsets[: rows + 1]
        return Sightings(self.items[: offsets[-1]], offsets, self.clock[: rows + 1], self.kinds)

    @property
    def size(self) -> int:
        """The number of interactions."""
        return int(self.clock[-1])

    @property
    def counted(self) -> bool:
        """Whether some row stands for several interactions."""
        return self.size != len(self.clock) - 1

    @cached_property
    def widest(self) -> int:
        """The most items that one interaction has shown."""
        return int(np.diff(self.offsets).max())

    @cached_property
    def first_rows(self) -> np.ndarray:
        """The row in which each item was first seen, in increasing order."""
        first = np.full(self.kinds, len(self.offsets), np.int32)
        rows = np.arange(len(self.offsets) - 1, dtype=np.int32)
        np.minimum.at(first, self.items, np.repeat(rows, np.diff(self.offsets)))
        return np.sort(first[first < len(self.offsets)])

    @cached_property
    def counts(self) -> np.ndarray:
        """How often each item was seen."""
        weights = np.repeat(np.diff(self.clock), np.diff(self.offsets)) if self.counted else None
        return np.bincount(self.items, weights, self.kinds).astype(np.int64, copy=False)

    def rows_before(self, positions: np.ndarray | float) -> np.ndarray:
        """How many rows begin within the first so many interactions."""
        return np.searchsorted(self.clock[:-1], np.ceil(positions).astype(np.int64))

    def seen(self, positions: np.ndarray | float) -> np.ndarray:
        """The growth curve: how many distinct items the first so many interactions showed."""
        return np.searchsorted(self.first_rows, self.rows_before(positions).astype(np.int32))

    def footprint(self, origin: float, spans: tuple[int, ...]) -> list[float]:
        """The mean number of distinct items in a window, over windows of the first `origin` interactions.

        That past is cut into `BLOCKS` equal blocks, and a window is a span of them.
        """
        ends = self.offsets[self.rows_before(np.linspace(0, origin, BLOCKS + 1))]
        present = np.zeros(self.kinds, np.uint16)
        for block in range(BLOCKS):
            present[self.items[ends[block] : ends[block + 1]]] |= 1 << block
        items = np.bincount(present[present > 0])
        patterns = np.flatnonzero(items)

        def mean(span: int) -> float:
            windows = (2**span - 1) << np.arange(BLOCKS - span + 1)
            return float(np.mean((windows[:, None] & patterns > 0) @ items[patterns]))

        return [mean(span) for span in spans]
