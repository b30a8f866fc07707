"""Rows and members in an order that a sequential law can be scored on.

Files are often sorted by name, and list the smaller name first. A law that learns as it reads would learn
that, so whatever order the data do not really have is drawn at random.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from netstore.networks import Interactions
from netstore.stats.growth import event_order


def has_order(network: Interactions) -> bool:
    """Whether anything is known of the order of events."""
    return network.ordered and (
        network.time is None or not network.rows or network.time[0] != network.time[-1]
    )


def as_sequence(network: Interactions, singles: int, rng: np.random.Generator) -> Interactions:
    """The same interactions as a sequence without times.

    Counted rows in no order are not expanded: up to `singles` interactions are drawn from them, and come
    last as rows of their own.
    """
    if has_order(network):
        timed = network.time is not None
        return _oriented(network.take(event_order(network, rng), time=None) if timed else network, rng)
    if network.size == network.rows:
        return _oriented(network.take(rng.permutation(network.rows), time=None, ordered=False), rng)
    drawn = drawn_rows(network, singles, rng)
    left = network.weights - np.bincount(drawn, minlength=network.rows)
    count = pl.Series(np.concatenate((left[left > 0], np.ones(len(drawn), np.int64))))
    rows = np.concatenate((np.flatnonzero(left), drawn))
    return _oriented(network.take(rows, time=None, count=count, ordered=False), rng)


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
    rows = network.member_rows
    if network.kind == "hyperedge":
        places = np.argsort(rows << 31 | rng.integers(0, 2**31, len(rows)))
    else:
        flipped = (rng.random(network.rows) < 0.5)[rows]
        places = np.where(flipped, reversed_places(network.offsets), np.arange(len(rows)))
    return replace(network, members=network.members[places], member_attributes=pl.DataFrame())
