"""Counting the earlier events that have the same key, by sorting instead of by replaying them."""

import numpy as np

from netstore.numerics.ragged import offsets_of, stable_order


class EventIndex:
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
        order = stable_order(keys)  # Searching in order of key keeps the search within the cache.
        group = np.searchsorted(self._keys, keys[order])
        start, known = self._starts[group], self._keys[group] == keys[order]
        stops = [np.searchsorted(self._places, group << 32 | end[order]) for end in ends]
        found = np.empty((1 + len(ends), len(keys)), np.int64)
        found[:, order] = start, *np.where(known, stops, start)
        return list(found)
