"""What urns held at earlier points of a sequence, found by sorting instead of by replaying it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl

from netstore.networks.columns import offsets_of, pair_keys, stable_order


class Tally:
    """Events in order, each with a key, grouped by key. `order` lists the events group by group."""

    def __init__(self, keys: np.ndarray) -> None:
        self.order = stable_order(keys)
        ordered = keys[self.order]
        opens = np.ones(len(keys), bool)
        opens[1:] = ordered[1:] != ordered[:-1]
        self._keys = np.append(ordered[opens], np.iinfo(keys.dtype).max)
        self._starts = np.append(np.flatnonzero(opens), len(keys))
        self._places = (np.cumsum(opens) - 1) << 32 | self.order

    def is_first(self) -> np.ndarray:
        """Whether each event is the first with its key."""
        first = np.zeros(len(self.order), bool)
        first[self.order[self._starts[:-1]]] = True
        return first

    def totals(self, weights: np.ndarray) -> np.ndarray:
        """Running totals of the events' weights, to be read at the places that `span` gives."""
        return offsets_of(weights[self.order])

    def span(self, keys: np.ndarray, *ends: np.ndarray) -> list[np.ndarray]:
        """Where in `order` each key's events start, and where those among the first `ends` events stop."""
        group = np.searchsorted(self._keys, keys)
        start, known = self._starts[group], self._keys[group] == keys
        # Searching in order of group keeps the search within the cache.
        order = np.argsort(group)
        stops = np.empty((len(ends), len(keys)), np.int64)
        for stop, end in zip(stops, ends, strict=True):
            stop[order] = np.searchsorted(self._places, (group << 32 | end)[order])
        return [start, *np.where(known, stops, start)]


class UrnCounts(NamedTuple):
    """For each query: the member's count in its urn, the urn's total, and its number of distinct members."""

    same: np.ndarray
    total: np.ndarray
    distinct: np.ndarray

    def plus(self, other: UrnCounts) -> UrnCounts:
        """The counts in two urns poured together, if no member is counted as distinct in both."""
        return UrnCounts(*map(np.add, self, other))

    def hollywood(self, alpha: float, theta: float) -> np.ndarray:
        """The member's chance by eq. 10.9, where one not in the urn stands for any newcomer."""
        return np.where(self.same > 0, self.same - alpha, theta + alpha * self.distinct) / (
            theta + self.total
        )

    def weight(self, concentration: float, discount: float, otherwise: np.ndarray) -> np.ndarray:
        """The member's weight, out of `total + concentration`, in an urn that falls back on another law."""
        return np.maximum(self.same - discount, 0) + (concentration + discount * self.distinct) * otherwise

    def chance(self, concentration: float, discount: float, otherwise: np.ndarray) -> np.ndarray:
        """The member's chance in such an urn."""
        return self.weight(concentration, discount, otherwise) / (self.total + concentration)


class Urns:
    """One urn for each context. Event `i` puts `weights[i]` copies of `members[i]` in `contexts[i]`.

    An event that is marked as `known` adds nothing to its urn's number of distinct members.
    """

    def __init__(
        self, contexts: np.ndarray, members: np.ndarray, weights: np.ndarray, known: np.ndarray | bool = False
    ) -> None:
        self._contexts, self._pairs = Tally(contexts), Tally(pair_keys(contexts, members, True))
        self._same, self._total = self._pairs.totals(weights), self._contexts.totals(weights)
        self._distinct = self._contexts.totals(self._pairs.is_first() & np.logical_not(known))
        self._members = np.append(members[self._contexts.order], -1)

    def counts(self, contexts: np.ndarray, members: np.ndarray, ends: np.ndarray) -> UrnCounts:
        """The urns as the first `ends` events left them."""
        first, last = self._pairs.span(pair_keys(contexts, members, True), ends)
        start, stop = self._contexts.span(contexts, ends)
        same = self._same[last] - self._same[first]
        rest = (totals[stop] - totals[start] for totals in (self._total, self._distinct))
        return UrnCounts(*(column.astype(float) for column in (same, *rest)))

    def recent(
        self, contexts: np.ndarray, members: np.ndarray, ends: np.ndarray, windows: tuple[int, ...]
    ) -> np.ndarray:
        """The member's chance in a uniform draw from one of these windows of its context's last events."""
        start, stop = self._contexts.span(contexts, ends)
        hits, chance = np.zeros(len(members), np.int32), np.zeros(len(members))
        for lag in range(1, windows[-1] + 1):
            hits += (self._members[np.maximum(stop - lag, -1)] == members) & (stop - lag >= start)
            if lag in windows:
                chance += hits / np.clip(stop - start, 1, lag)
        return chance / len(windows)


class Appearances:
    """The urn of all members, which is the Hollywood model's. It starts from some `degrees`."""

    def __init__(self, members: np.ndarray, weights: np.ndarray, degrees: np.ndarray) -> None:
        self._tally, self._degrees = Tally(members), degrees
        self._same, self._total = self._tally.totals(weights), degrees.sum() + offsets_of(weights)
        newcomers = self._tally.is_first() & (degrees[members] == 0)
        self._distinct = np.count_nonzero(degrees) + offsets_of(newcomers)

    def counts(self, members: np.ndarray, offsets: np.ndarray, ends: np.ndarray) -> UrnCounts:
        """The urn before each member of some rows: the first `ends` appearances, and its row so far."""
        start, stop = self._tally.span(members, ends)
        row_start = np.repeat(offsets[:-1], np.diff(offsets))
        places, within = np.arange(len(members)), pair_keys(row_start, members, True)
        before, here = Tally(within).span(within, places)
        same = self._degrees[members] + self._same[stop] - self._same[start] + here - before
        new = offsets_of(same == 0)
        distinct = self._distinct[ends] + new[:-1] - new[row_start]
        total = self._total[ends] + places - row_start
        return UrnCounts(same.astype(float), total.astype(float), distinct.astype(float))

    def recent(self, members: np.ndarray, ends: np.ndarray, windows: tuple[int, ...]) -> np.ndarray:
        """The chance of the member in a uniform draw from one of these windows of the last appearances."""
        _, stop, *starts = self._tally.span(members, ends, *(np.maximum(ends - w, 0) for w in windows))
        shares = [(stop - start) / np.clip(ends, 1, w) for start, w in zip(starts, windows, strict=True)]
        return np.mean(shares, axis=0)


def beginnings(members: np.ndarray, offsets: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """A context for each member: a hash of the members before it in its row, and of that row's kind."""
    sizes = np.diff(offsets)
    starts = np.repeat(offsets[:-1], sizes)
    hashes = pl.Series(pair_keys(np.arange(len(members)) - starts, members, True)).hash().to_numpy()
    before = np.cumsum(hashes) - hashes
    salts = np.repeat(pl.Series(kinds).hash(1).to_numpy(), sizes)
    return ((before - before[starts] + salts) >> 34).astype(np.int32)
