"""A log as an occurrence sequence: which items, vertices or distinct interactions, occur in each row."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from netstore.networks import Interactions
from netstore.numerics.ragged import distinct, offsets_of
from netstore.stats.ties import tie_keys

#: For windowed richness the past is cut into this many blocks, with one bit for each.
BLOCKS = 16
#: Of more distinct interactions than this, a sample is followed. Its error is then about 0.2%.
MAX_TIES = 300_000


@dataclass(frozen=True, eq=False)
class Occurrences:
    """Row `i` holds `items[offsets[i]:offsets[i + 1]]`, and `before[i]` interactions came before it.

    Items are numbered below `item_count`. The last entry of `before` is the number of interactions.
    """

    items: np.ndarray
    offsets: np.ndarray
    before: np.ndarray
    item_count: int

    @classmethod
    def of(cls, network: Interactions) -> Occurrences:
        """The occurrences of a network's vertices."""
        before = np.arange(network.rows + 1) if network.count is None else offsets_of(network.weights)
        return cls(network.members, network.offsets, before, len(network.vertices))

    @classmethod
    def of_ties(cls, network: Interactions, before: np.ndarray) -> tuple[Occurrences, int]:
        """The occurrences of about `MAX_TIES` distinct interactions at most, and how many there are in all.

        A hash chooses which, so each one that is followed keeps all its occurrences.
        """
        keys = pl.Series(tie_keys(network))
        ties = len(distinct(keys.to_numpy()))
        followed = (keys.hash() % ties < MAX_TIES).to_numpy()
        items = keys.filter(followed).rank("dense").cast(pl.Int32).to_numpy() - 1
        return cls(items, offsets_of(followed), before, int(items.max()) + 1), ties

    def head(self, rows: int) -> Occurrences:
        """What was known after the first rows."""
        offsets = self.offsets[: rows + 1]
        return Occurrences(self.items[: offsets[-1]], offsets, self.before[: rows + 1], self.item_count)

    @property
    def size(self) -> int:
        """The number of interactions."""
        return int(self.before[-1])

    @property
    def counted(self) -> bool:
        """Whether some row stands for several interactions."""
        return self.size != len(self.before) - 1

    @cached_property
    def widest(self) -> int:
        """The most items in one interaction."""
        return int(np.diff(self.offsets).max())

    @cached_property
    def first_rows(self) -> np.ndarray:
        """The row in which each item first occurred, in increasing order."""
        first = np.full(self.item_count, len(self.offsets), np.int32)
        rows = np.arange(len(self.offsets) - 1, dtype=np.int32)
        np.minimum.at(first, self.items, np.repeat(rows, np.diff(self.offsets)))
        return np.sort(first[first < len(self.offsets)])

    @cached_property
    def counts(self) -> np.ndarray:
        """How often each item occurred."""
        weights = np.repeat(np.diff(self.before), np.diff(self.offsets)) if self.counted else None
        return np.bincount(self.items, weights, self.item_count).astype(np.int64, copy=False)

    def rows_before(self, positions: np.ndarray | float) -> np.ndarray:
        """How many rows begin within the first so many interactions."""
        return np.searchsorted(self.before[:-1], np.ceil(positions).astype(np.int64))

    def seen(self, positions: np.ndarray | float) -> np.ndarray:
        """The accumulation curve: how many distinct items the first so many interactions held."""
        return np.searchsorted(self.first_rows, self.rows_before(positions).astype(np.int32))

    def windowed_richness(self, origin: float, spans: tuple[int, ...]) -> list[float]:
        """The mean number of distinct items in a window, over windows of the first `origin` interactions.

        That past is cut into `BLOCKS` equal blocks, and each of the `spans` is a window's number of blocks.
        """
        ends = self.offsets[self.rows_before(np.linspace(0, origin, BLOCKS + 1))]
        present = np.zeros(self.item_count, np.uint16)
        for block in range(BLOCKS):
            present[self.items[ends[block] : ends[block + 1]]] |= 1 << block
        items = np.bincount(present[present > 0])
        patterns = np.flatnonzero(items)

        def mean(span: int) -> float:
            windows = (2**span - 1) << np.arange(BLOCKS - span + 1)
            return float(np.mean((windows[:, None] & patterns > 0) @ items[patterns]))

        return [mean(span) for span in spans]
