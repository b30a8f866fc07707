"""The counts in urns at any earlier point of a sequence, found by sorting instead of by replaying it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from netstore.numerics.grouping import EventIndex
from netstore.numerics.ragged import offsets_of, pair_keys


class UrnCounts(NamedTuple):
    """For each query: the member's count in its urn, the urn's total, and its number of distinct members."""

    same: np.ndarray
    total: np.ndarray
    distinct: np.ndarray

    def plus(self, other: UrnCounts) -> UrnCounts:
        """The sum of two urns' counts. No member may be counted as distinct in both."""
        return UrnCounts(*map(np.add, self, other))

    def hollywood(self, alpha: float, theta: float) -> np.ndarray:
        """The member's probability by eq. 10.9, where one not in the urn stands for any newcomer."""
        return np.where(self.same > 0, self.same - alpha, theta + alpha * self.distinct) / (
            theta + self.total
        )

    def weight(self, concentration: float, discount: float, otherwise: np.ndarray) -> np.ndarray:
        """The member's weight, out of `total + concentration`, in an urn that backs off to `otherwise`."""
        return np.maximum(self.same - discount, 0) + (concentration + discount * self.distinct) * otherwise

    def probability(self, concentration: float, discount: float, otherwise: np.ndarray) -> np.ndarray:
        """The member's probability in such an urn."""
        return self.weight(concentration, discount, otherwise) / (self.total + concentration)


class Urns:
    """One urn for each context. Event `i` puts `weights[i]` copies of `members[i]` in `contexts[i]`.

    An event that is marked as `known` adds nothing to its urn's number of distinct members.
    """

    def __init__(
        self, contexts: np.ndarray, members: np.ndarray, weights: np.ndarray, known: np.ndarray | bool = False
    ) -> None:
        self._contexts, self._pairs = EventIndex(contexts), EventIndex(pair_keys(contexts, members, True))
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
        """The member's probability in a draw from one of these windows of its context's last events."""
        start, stop = self._contexts.span(contexts, ends)
        hits, probability = np.zeros(len(members), np.int32), np.zeros(len(members))
        for lag in range(1, windows[-1] + 1):
            hits += (self._members[np.maximum(stop - lag, -1)] == members) & (stop - lag >= start)
            if lag in windows:
                probability += hits / np.clip(stop - start, 1, lag)
        return probability / len(windows)


class Appearances:
    """The urn of all members, which is the Hollywood model's. It starts from some `degrees`."""

    def __init__(self, members: np.ndarray, weights: np.ndarray, degrees: np.ndarray) -> None:
        self._index, self._degrees = EventIndex(members), degrees
        self._same, self._total = self._index.totals(weights), degrees.sum() + offsets_of(weights)
        newcomers = self._index.is_first() & (degrees[members] == 0)
        self._distinct = np.count_nonzero(degrees) + offsets_of(newcomers)

    def counts(self, members: np.ndarray, offsets: np.ndarray, ends: np.ndarray) -> UrnCounts:
        """The urn before each member of some rows: the first `ends` appearances, and its row so far."""
        start, stop = self._index.span(members, ends)
        row_start = np.repeat(offsets[:-1], np.diff(offsets))
        places, within = np.arange(len(members)), pair_keys(row_start, members, True)
        before, here = EventIndex(within).span(within, places)
        same = self._degrees[members] + self._same[stop] - self._same[start] + here - before
        new = offsets_of(same == 0)
        distinct = self._distinct[ends] + new[:-1] - new[row_start]
        total = self._total[ends] + places - row_start
        return UrnCounts(same.astype(float), total.astype(float), distinct.astype(float))

    def recent(self, members: np.ndarray, ends: np.ndarray, windows: tuple[int, ...]) -> np.ndarray:
        """The member's probability in a draw from one of these windows of the last appearances."""
        _, stop, *starts = self._index.span(members, ends, *(np.maximum(ends - w, 0) for w in windows))
        shares = [(stop - start) / np.clip(ends, 1, w) for start, w in zip(starts, windows, strict=True)]
        return np.mean(shares, axis=0)
