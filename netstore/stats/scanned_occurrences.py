"""The occurrence sequences of a scanned log, from a few numbers for each item.

The rows are never put in order. Each is given a position, the number of interactions that came before it,
which is read off the quantiles of the times. Rows between two quantiles take random positions between them.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from netstore.networks import Interactions
from netstore.networks.hashing import tie_hashes
from netstore.numerics import ragged
from netstore.scans import Log, Scan, grouped
from netstore.scans.rows import first_numbers
from netstore.stats.occurrences import BLOCKS, MAX_TIES, ListedOccurrences, Occurrences


@dataclass(frozen=True, eq=False)
class ScannedOccurrences(Occurrences):
    """A log in which every interaction is a row of its own.

    Attributes:
        table: For each item its `first` position and, for each origin that was asked for, its `windows` or
            else its `count` and `interactions` until then.
        shares: The share of the interactions that have each number of items.
    """

    table: pl.DataFrame
    before: range
    shares: np.ndarray

    @property
    def item_count(self) -> int:  # type: ignore[override]
        return self.table.height

    @property
    def size_counts(self) -> np.ndarray:
        return self.shares * self.size

    @cached_property
    def first_rows(self) -> np.ndarray:
        first = self.table["first"].to_numpy()
        return np.sort(first[first < self.size])

    @property
    def counts(self) -> np.ndarray:
        return self.table[f"count {self.size}"].to_numpy().astype(np.int64)

    def head(self, rows: int) -> ScannedOccurrences:
        return replace(self, before=range(rows + 1))

    def rows_before(self, positions: np.ndarray | float) -> np.ndarray:
        return np.minimum(np.ceil(positions), self.size).astype(np.int64)

    def rare(self, most: int) -> tuple[np.ndarray, np.ndarray]:
        interactions = self.table[f"interactions {self.size}"].to_numpy().astype(np.int64)
        return interactions[interactions <= most], self.table["first"].to_numpy()[interactions == 1]

    def windows(self, origin: float) -> np.ndarray:
        return self.table[f"windows {origin}"].to_numpy()


def occurrence_sequences(
    log: Log, before: Any, origins: Sequence[float], windows: bool
) -> tuple[Occurrences, Occurrences, int]:
    """The occurrences of a log's vertices and of a sample of its ties, and the number of ties.

    A scan's can be asked only about the present and these earlier `origins`: for their `windows`, or else for
    their counts.
    """
    if not isinstance(log, Scan):
        vertices = ListedOccurrences(log.members, log.offsets, before, len(log.vertices))
        return vertices, *ListedOccurrences.of_ties(log, before)
    tables = _tables(log, [log.size, *origins], windows, MAX_TIES / log.tie_count)
    log.known["first positions"] = tables["vertices"].select("first")
    ties = ScannedOccurrences(tables["ties"], before, np.array([0, 1]))
    return ScannedOccurrences(tables["vertices"], before, log.size_counts / log.size), ties, log.tie_count


def first_occurrences(log: Log) -> Occurrences:
    """The occurrences of a log's vertices. A scan's can be asked only when each first occurred."""
    if not isinstance(log, Scan):
        return Occurrences.of(log)
    if "first positions" not in log.known:
        log.known["first positions"] = _tables(log, [], False, 0)["vertices"].select("first")
    return ScannedOccurrences(log.known["first positions"], range(log.size + 1), log.size_counts / log.size)


def _tables(scan: Scan, origins: list[float], windows: bool, tie_share: float) -> dict[str, pl.DataFrame]:
    """The `table` of the vertices, and of a share of the ties, from one pass over a scan."""
    quantiles = None if scan.time_range[0] is None else scan.summary("quantiles")
    positions = partial(_positions, quantiles, first_numbers(scan, "size"))
    columns = pl.min("first"), pl.col("^windows.*$").bitwise_or(), pl.col("^(count|interactions).*$").sum()
    merges = dict.fromkeys(("vertices", "ties"), grouped(["item"], *columns))
    return scan.summarise(partial(_summaries, positions, origins, windows, tie_share), merges)


def _positions(
    quantiles: pl.DataFrame | None, firsts: dict[int, int], log: Interactions, block: int
) -> np.ndarray:
    """The position of each row of a block in the whole log."""
    if quantiles is None or log.time is None:
        return (firsts[block] + ragged.offsets_of(log.weights)[:-1]).astype(float)
    marks, times = quantiles["time"].to_physical().to_numpy(), log.time.to_physical().to_numpy()
    sizes = quantiles["size"].to_numpy()
    middles = np.concatenate([[0], np.cumsum(sizes) - sizes / 2, [sizes.sum()]])
    # Each row lies between the quantile before its time and the one after. The rows are sorted by time.
    edges = np.searchsorted(times, marks, "right"), np.searchsorted(times, marks, "left")
    low, high = (
        np.repeat(ends, np.diff(each, prepend=0, append=len(times)))
        for ends, each in zip((middles[:-1], middles[1:]), edges, strict=True)
    )
    return low + (high - low) * np.random.default_rng(block).random(len(times))


def _summaries(
    positions: Any, origins: list[float], windows: bool, tie_share: float, log: Interactions, block: int
) -> dict[str, pl.DataFrame]:
    """One block's tables of vertices and of sampled ties."""
    at, weights = positions(log, block), None if log.count is None else log.weights
    table = partial(_table, at=at, weights=weights, origins=origins, windows=windows)
    rows, none = np.repeat(np.arange(log.rows, dtype=np.int32), log.sizes), np.arange(0)
    repeats = _repeats(log, rows) if origins and not windows else none
    found = {"vertices": table(log.vertices.names.hash().to_numpy(), log.members, rows, repeats)}
    if tie_share:
        hashes = tie_hashes(log)
        sampled = np.flatnonzero(hashes <= np.uint64(min(tie_share * 2**64, 2**64 - 1)))
        found["ties"] = table(*np.unique(hashes[sampled], return_inverse=True), sampled, none)
    return found


def _repeats(log: Interactions, rows: np.ndarray) -> np.ndarray:
    """The places of the members that have appeared earlier in their own row."""
    if log.kind == "edge":
        return 2 * np.flatnonzero(log.source == log.target) + 1
    is_first = pl.Series(ragged.pair_keys(rows, log.members, True)).is_first_distinct()
    return np.flatnonzero(~is_first.to_numpy())


def _table(
    hashes: np.ndarray,
    items: np.ndarray,
    rows: np.ndarray,
    repeats: np.ndarray,
    *,
    at: np.ndarray,
    weights: np.ndarray | None,
    origins: list[float],
    windows: bool,
) -> pl.DataFrame:
    """One block's row for each item, given the item and the row of each occurrence."""
    size, position = len(hashes), at[rows]
    columns: dict[str, Any] = {"item": hashes, "first": np.full(size, np.inf)}
    np.minimum.at(columns["first"], items, position)

    def tally(places: np.ndarray) -> np.ndarray:
        counts = np.bincount(items[places], None if weights is None else weights[rows[places]], size)
        return counts.astype("f4")  # Only rare items need exact counts, and this halves the memory.

    past = np.arange(len(items), dtype=np.int32)
    for origin in sorted(origins, reverse=True):
        past = past[position[past] < origin]
        if windows:
            present = np.zeros((size, BLOCKS), bool)
            part = np.minimum(position[past] * (BLOCKS / origin), BLOCKS - 1).astype("i1")
            present[items[past], part] = True
            columns[f"windows {origin}"] = np.packbits(present.ravel(), bitorder="little").view("<u2")
        else:
            columns[f"count {origin}"] = counts = tally(past)
            columns[f"interactions {origin}"] = counts - tally(repeats[position[repeats] < origin])
    seen = np.isfinite(columns["first"])
    return pl.DataFrame(columns) if seen.all() else pl.DataFrame(columns).filter(seen)
