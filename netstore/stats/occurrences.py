"""A log as an occurrence sequence: which items, vertices or distinct interactions, occur in each row."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from netstore.networks import Interactions
from netstore.numerics.ragged import distinct, key_pairs, offsets_of, pair_keys
from netstore.scans import Log, Scan
from netstore.stats.ties import tie_keys

#: For windowed richness the past is cut into this many blocks, with one bit for each.
BLOCKS = 16
#: If there are more distinct interactions than this, a sample of them is used. Its error is about 0.2%.
MAX_TIES = 300_000


class Occurrences(ABC):
    """Which items occur when. `before[i]` interactions came before row `i`, and its last entry counts all."""

    before: Any
    item_count: int

    @staticmethod
    def of(network: Interactions) -> ListedOccurrences:
        """The occurrences of a network's vertices."""
        before = interactions_before(network)
        return ListedOccurrences(network.members, network.offsets, before, len(network.vertices))

    @property
    def size(self) -> int:
        """The number of interactions."""
        return int(self.before[-1])

    @cached_property
    def max_items(self) -> int:
        """The largest number of items in one interaction."""
        return len(self.size_counts) - 1

    @property
    @abstractmethod
    def size_counts(self) -> np.ndarray:
        """Entry `k` is the number of interactions that hold `k` items."""

    @property
    @abstractmethod
    def first_rows(self) -> np.ndarray:
        """The row in which each item first occurred, in increasing order."""

    @property
    @abstractmethod
    def counts(self) -> np.ndarray:
        """How often each item occurred."""

    @abstractmethod
    def head(self, rows: int) -> Occurrences:
        """What was known after the first rows."""

    @abstractmethod
    def rows_before(self, positions: np.ndarray | float) -> np.ndarray:
        """How many rows begin within the first so many interactions."""

    @abstractmethod
    def rare(self, most: int) -> tuple[np.ndarray, np.ndarray]:
        """The number of interactions that hold each rare item, and the row of each item that is in only one.

        Every item that is in up to `most` interactions is counted, and some commoner ones may be.
        """

    @abstractmethod
    def windows(self, origin: float) -> np.ndarray:
        """For each item, `BLOCKS` bits: which equal parts of the first `origin` interactions hold it."""

    def seen(self, positions: np.ndarray | float) -> np.ndarray:
        """The accumulation curve: how many distinct items the first so many interactions held."""
        return np.searchsorted(self.first_rows, self.rows_before(positions).astype(self.first_rows.dtype))

    def windowed_richness(self, origin: float, spans: tuple[int, ...]) -> list[float]:
        """The mean number of distinct items in a window, over windows of the first `origin` interactions.

        That past is cut into `BLOCKS` equal blocks, and each of the `spans` is a window's number of blocks.
        """
        present = self.windows(origin)
        items = np.bincount(present[present > 0])
        patterns = np.flatnonzero(items)

        def mean(span: int) -> float:
            windows = (2**span - 1) << np.arange(BLOCKS - span + 1)
            return float(np.mean((windows[:, None] & patterns > 0) @ items[patterns]))

        return [mean(span) for span in spans]


def interactions_before(log: Log) -> Any:
    """How many interactions come before each row, and then their total. In a scan each is a row."""
    if isinstance(log, Scan):
        return range(log.size + 1)
    return np.arange(log.rows + 1) if log.count is None else offsets_of(log.weights)


@dataclass(frozen=True, eq=False)
class ListedOccurrences(Occurrences):
    """Row `i` holds `items[offsets[i]:offsets[i + 1]]`. Items are numbered below `item_count`."""

    items: np.ndarray
    offsets: np.ndarray
    before: np.ndarray
    item_count: int

    @classmethod
    def of_ties(cls, network: Interactions, before: np.ndarray) -> tuple[Occurrences, int]:
        """The occurrences of about `MAX_TIES` distinct interactions at most, and how many there are in all.

        They are sampled by their hashes, so each one that is sampled keeps all its occurrences.
        """
        keys = pl.Series(tie_keys(network))
        ties = len(distinct(keys.to_numpy()))
        sampled = (keys.hash() % ties < MAX_TIES).to_numpy()
        items = keys.filter(sampled).rank("dense").cast(pl.Int32).to_numpy() - 1
        return cls(items, offsets_of(sampled), before, int(items.max()) + 1), ties

    @property
    def _weights(self) -> np.ndarray | None:
        """Each row's number of interactions, unless that is always 1."""
        return None if self.size == len(self.before) - 1 else np.diff(self.before)

    @property
    def size_counts(self) -> np.ndarray:
        return np.bincount(np.diff(self.offsets), self._weights)

    @cached_property
    def first_rows(self) -> np.ndarray:
        first = np.full(self.item_count, len(self.offsets), np.int32)
        rows = np.arange(len(self.offsets) - 1, dtype=np.int32)
        np.minimum.at(first, self.items, np.repeat(rows, np.diff(self.offsets)))
        return np.sort(first[first < len(self.offsets)])

    @cached_property
    def counts(self) -> np.ndarray:
        weights = None if self._weights is None else np.repeat(self._weights, np.diff(self.offsets))
        return np.bincount(self.items, weights, self.item_count).astype(np.int64, copy=False)

    def head(self, rows: int) -> ListedOccurrences:
        offsets = self.offsets[: rows + 1]
        return ListedOccurrences(self.items[: offsets[-1]], offsets, self.before[: rows + 1], self.item_count)

    def rows_before(self, positions: np.ndarray | float) -> np.ndarray:
        return np.searchsorted(self.before[:-1], np.ceil(positions).astype(np.int64))

    def rare(self, most: int) -> tuple[np.ndarray, np.ndarray]:
        # An item can appear several times in one interaction, so some with higher counts are looked at too.
        rare = np.flatnonzero((self.counts <= most * min(self.max_items, 5))[self.items])
        items, rows = self.items[rare], np.searchsorted(self.offsets, rare, "right") - 1
        if self.max_items > 1:
            rows, items = key_pairs(distinct(pair_keys(rows, items, True)))
        times = np.bincount(items, self.before[rows + 1] - self.before[rows]).astype(np.int64)
        return times, rows[times[items] == 1]

    def windows(self, origin: float) -> np.ndarray:
        ends = self.offsets[self.rows_before(np.linspace(0, origin, BLOCKS + 1))]
        present = np.zeros(self.item_count, np.uint16)
        for block in range(BLOCKS):
            present[self.items[ends[block] : ends[block + 1]]] |= 1 << block
        return present
