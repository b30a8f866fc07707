"""Rows and members in an order that a sequential law can be scored on.

Files are often sorted by name, and list the smaller name first. A law that learns as it reads would learn
that, so whatever order the data do not really have is drawn at random.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from netstore.networks import Interactions
from netstore.stats.growth import event_order

#: Members are put in order so many rows at a time, which bounds the memory.
_CHUNK = 1 << 14


def has_order(network: Interactions) -> bool:
    """Whether anything is known of the order of events."""
    return network.ordered and (
        network.time is None or not network.rows or network.time[0] != network.time[-1]
    )


def in_event_order(network: Interactions, rng: np.random.Generator) -> Interactions:
    """The rows with those that share a time shuffled. Data with no order are left as they are."""
    if network.time is None or not has_order(network) or network.time.n_unique() == network.rows:
        return network
    return network.take(event_order(network, rng), time=None)


def as_sequence(network: Interactions, singles: int, rng: np.random.Generator) -> Interactions:
    """The same interactions as a sequence.

    Counted rows in no order are not expanded: up to `singles` interactions are drawn from them, and come
    last as rows of their own.
    """
    if has_order(network):
        return _oriented(in_event_order(network, rng), rng)
    if network.size == network.rows:
        return _oriented(network.take(rng.permutation(network.rows), time=None, ordered=False), rng)
    drawn = drawn_rows(network, singles, rng)
    left = network.weights - np.bincount(drawn, minlength=network.rows)
    count = pl.Series(np.concatenate((left[left > 0], np.ones(len(drawn), np.int64))))
    rows = np.concatenate((np.flatnonzero(left), drawn))
    return _oriented(network.take(rows, time=None, count=count, ordered=False), rng)


def rows_holding(network: Interactions, members: int) -> int:
    """How many of the network's rows hold about so many members. It is at least 2."""
    return max(members * network.rows // len(network.members), 2)


def drawn_rows(network: Interactions, most: int, rng: np.random.Generator) -> np.ndarray:
    """The rows of up to `most` interactions, drawn uniformly without replacement."""
    drawn = rng.choice(network.size, min(most, network.size), replace=False)
    return drawn if network.count is None else np.searchsorted(np.cumsum(network.weights), drawn, "right")


def reversed_places(offsets: np.ndarray) -> np.ndarray:
    """The places of the members with each row read backwards."""
    return np.repeat(offsets[:-1] + offsets[1:] - 1, np.diff(offsets)) - np.arange(offsets[-1])


def _oriented(network: Interactions, rng: np.random.Generator) -> Interactions:
    if network.directed:
        return network
    members = np.empty_like(network.members)
    for first in range(0, network.rows, _CHUNK):
        offsets = network.offsets[first : first + _CHUNK + 1]
        part = slice(offsets[0], offsets[-1])
        members[part] = network.members[part][_random_places(offsets - offsets[0], network.kind, rng)]
    return replace(network, members=members, member_attributes=pl.DataFrame())


def _random_places(offsets: np.ndarray, kind: str, rng: np.random.Generator) -> np.ndarray:
    """The places of the members with each hyperedge shuffled, and each edge or path flipped by a coin."""
    rows = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    if kind == "hyperedge":
        return np.argsort(rows << 31 | rng.integers(0, 2**31, len(rows)))
    flipped = rng.random(len(offsets) - 1) < 0.5
    return np.where(flipped[rows], reversed_places(offsets), np.arange(len(rows)))
