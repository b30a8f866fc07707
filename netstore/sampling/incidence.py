"""The rows and the neighbours at some vertices of a network in memory."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from netstore.networks import Interactions, Network, columns
from netstore.numerics import ragged

#: A pass over every member answers one query fastest. After this many, an index pays for itself.
_QUERIES_BEFORE_INDEX = 8


class _Index(NamedTuple):
    """The rows at each vertex, as a ragged array. If they are pairs, `partners` holds their other ends."""

    rows: np.ndarray
    offsets: np.ndarray
    partners: np.ndarray | None


class Incidence:
    """Finds rows by their vertices. It is cached on its network, so that later samples share the index."""

    def __init__(self, network: Network) -> None:
        self._vertices, self._scans = len(network.vertices), 0
        #: Where each row starts, unless every row is a pair.
        self._offsets = None
        if isinstance(network, Interactions):
            self._members = network.members
            self._offsets = None if network.kind == "edge" else network.offsets
        else:
            self._members = ragged.paired(network.source, network.target)[0]

    @classmethod
    def of(cls, network: Network) -> Incidence:
        """The network's own incidence, which is made on first use."""
        if "_incidence" not in vars(network):
            columns.set_fields(network, _incidence=cls(network))
        return vars(network)["_incidence"]

    @cached_property
    def _index(self) -> _Index:
        members, pairwise = self._members, self._offsets is None
        sizes = np.full(len(members) // 2, 2) if self._offsets is None else np.diff(self._offsets)
        keys = ragged.pair_keys(members, np.repeat(np.arange(len(sizes)), sizes), True)
        vertex, row = ragged.key_pairs(ragged.distinct(keys))
        partners = (members[::2] ^ members[1::2]).take(row) ^ vertex if pairwise else None
        return _Index(row, ragged.offsets_of(np.bincount(vertex, minlength=self._vertices)), partners)

    @cached_property
    def _entries(self) -> tuple[np.ndarray, np.ndarray]:
        """Each vertex's entries among the members, as a ragged array."""
        degrees = np.bincount(self._members, minlength=self._vertices)
        return ragged.stable_order(self._members), ragged.offsets_of(degrees)

    def appearances(self, vertex: int) -> tuple[np.ndarray, np.ndarray]:
        """The row and the position of each appearance of a vertex in hyperedges or paths."""
        assert self._offsets is not None
        entries, starts = self._entries
        own = entries[starts[vertex] : starts[vertex + 1]]
        rows = self._offsets.searchsorted(own, "right") - 1
        return rows, own - self._offsets[rows]

    def _places(self, vertices: np.ndarray) -> np.ndarray | None:
        """Where some vertices' rows are in the index, or None if a pass over all rows is quicker."""
        self._scans += 1
        if self._scans <= _QUERIES_BEFORE_INDEX:
            return None
        offsets = self._index.offsets
        if len(vertices) == 1:
            return np.arange(offsets[vertices[0]], offsets[vertices[0] + 1])
        if 4 * (offsets[vertices + 1] - offsets[vertices]).sum() > offsets[-1]:
            return None
        return ragged.spans(offsets, vertices)[0]

    def layout(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The members and offsets of some rows."""
        if self._offsets is None:
            return ragged.take_pairs(self._members, rows)
        positions, offsets = ragged.spans(self._offsets, rows)
        return self._members[positions], offsets

    def _among(self, vertices: np.ndarray, members: np.ndarray) -> np.ndarray:
        """Whether each member is one of these vertices."""
        chosen = np.zeros(self._vertices, bool)
        chosen[vertices] = True
        return chosen.take(members)

    def _scan(self, vertices: np.ndarray, combine: np.ufunc) -> np.ndarray:
        """The rows with any member, or with every member, among these vertices, by a pass over all rows."""
        hits = self._among(vertices, self._members)
        if self._offsets is not None:
            return np.flatnonzero(combine.reduceat(hits, self._offsets[:-1]))
        pairs = hits.view(np.uint16)
        return np.flatnonzero(pairs == 0x0101 if combine is np.logical_and else pairs != 0)

    def _rows(self, places: np.ndarray) -> np.ndarray:
        """The distinct rows at some places of the index."""
        return ragged.distinct(self._index.rows.take(places)).astype(np.int64)

    def touching(self, vertices: np.ndarray) -> np.ndarray:
        """The rows with a member among some vertices."""
        places = self._places(vertices)
        return self._scan(vertices, np.logical_or) if places is None else self._rows(places)

    def within(self, vertices: np.ndarray) -> np.ndarray:
        """The rows with every member among some vertices."""
        places = self._places(vertices)
        if places is None:
            return self._scan(vertices, np.logical_and)
        if self._index.partners is not None:
            return self._rows(places.compress(self._among(vertices, self._index.partners.take(places))))
        rows = self._rows(places)
        members, offsets = self.layout(rows)
        return rows[np.logical_and.reduceat(self._among(vertices, members), offsets[:-1])]

    def neighbours(self, vertices: np.ndarray) -> np.ndarray:
        """The vertices that share a row with some vertices, with repeats. These may be among them."""
        places = self._places(vertices)
        if places is not None and self._index.partners is not None:
            return self._index.partners.take(places)
        return self.layout(self._scan(vertices, np.logical_or) if places is None else self._rows(places))[0]
