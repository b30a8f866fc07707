"""What is known of the order of events, and random orders for what is not.

Files are often sorted by name, and list the smaller name of a pair first. A model that learns as it reads
would learn that, so whatever order the data do not really have is drawn at random.
"""

from dataclasses import replace
from typing import TypeVar, cast

import numpy as np
import polars as pl

from netstore.networks import Interactions, Network
from netstore.scans import Log, Scan
from netstore.scans.rows import excerpts

L = TypeVar("L", bound=Log)
N = TypeVar("N", bound=Network)

#: Members are shuffled this many rows at a time, which bounds the memory.
_CHUNK = 1 << 14
#: An excerpt of a long log is made of this many evenly spaced runs of rows.
RUNS = 20


def has_order(network: Log) -> bool:
    """Say whether the order of events is known: the rows were declared ordered, or their times differ."""
    first, last = network.time_range
    return network.ordered and (first is None or first != last)


def representative(network: N | Scan) -> N | Interactions:
    """Return a network in memory as it is, and of a scan the part that stands for it.

    That is the scan's latest rows if they may be in the order of events, and otherwise its uniform sample.
    """
    if not isinstance(network, Scan):
        return network
    if "representative" not in network.known:
        sample, part = excerpts(network)
        if not may_be_in_event_order(part):
            part = sample.take(np.random.default_rng(0).permutation(sample.rows), time=None, ordered=False)
        network.known["representative"] = part
    return network.known["representative"]


def may_be_in_event_order(network: Interactions) -> bool:
    """Say whether the rows are in the order of events, or could be although nobody has said so.

    They cannot be if they are totals, or are sorted or grouped by a member's name or by a text attribute.
    """
    if network.ordered or network.count is not None:
        return has_order(network)
    names = network.vertices.names
    numbers = names.cast(pl.Float64, strict=False)
    spellings = [names, names.str.to_lowercase(), *([] if numbers.has_nulls() else [numbers])]
    ends = [network.source, network.target]
    keys = [spelling.gather(end[:: len(end) // 10_000 + 1]) for spelling in spellings for end in ends]
    keys += [column for column in network.attributes if column.dtype == pl.String and column.n_unique() > 1]
    is_sorted = (key.is_sorted() or key.is_sorted(descending=True) for key in keys)
    return not any(map(_is_grouped, ends)) and not any(is_sorted)


def _is_grouped(vertices: np.ndarray) -> bool:
    """Whether nearly every vertex has all its rows together, and there are several of them on average."""
    runs = 1 + int(np.count_nonzero(np.diff(vertices)))
    return runs <= min(1.05 * int(np.count_nonzero(np.bincount(vertices))), len(vertices) / 2)


def event_order(network: Interactions, rng: np.random.Generator) -> np.ndarray:
    """Return the rows in order of time, with the rows that share a time shuffled."""
    rows = np.arange(network.rows)
    if network.time is None:
        return rows
    clock = network.time.to_physical().to_numpy()
    same = clock[1:] == clock[:-1]
    tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
    group = np.cumsum(np.append(True, ~same))[tied]
    rows[tied] = tied[np.argsort(group << 31 | rng.integers(0, 2**31, len(tied)))]
    return rows


def in_event_order(network: L, rng: np.random.Generator) -> L:
    """Return the log with the rows that share a time shuffled. A scan, or one in no order, is left alone."""
    if isinstance(network, Scan) or network.time is None or not has_order(network):
        return network
    if network.time.n_unique() == network.rows:
        return network
    return cast(L, network.take(event_order(network, rng)))


def as_sequence(network: Interactions, singles: int, rng: np.random.Generator) -> Interactions:
    """Return the same interactions as a sequence, with a random order wherever the data have none.

    Counted rows in no order are not expanded: up to `singles` interactions are drawn from them, and come
    last as rows of their own.
    """
    if has_order(network):
        return _with_random_directions(in_event_order(network, rng), rng)
    if network.size == network.rows:
        shuffled = network.take(rng.permutation(network.rows), time=None, ordered=False)
        return _with_random_directions(shuffled, rng)
    drawn = drawn_rows(network, singles, rng)
    left = network.weights - np.bincount(drawn, minlength=network.rows)
    count = pl.Series(np.concatenate((left[left > 0], np.ones(len(drawn), np.int64))))
    rows = np.concatenate((np.flatnonzero(left), drawn))
    return _with_random_directions(network.take(rows, time=None, count=count, ordered=False), rng)


def excerpt(log: Log, members: int, rng: np.random.Generator, *, from_start: bool = False) -> Interactions:
    """Return single interactions with about so many members in all, in event order if that may be known.

    Of a longer log these are `RUNS` evenly spaced runs, or its beginning. Of data in no order they are a
    uniform sample. They are chosen by position alone, so an exchangeable sequence stays exchangeable.
    """
    network: Interactions = representative(log)
    wanted, ordered = rows_holding(network, members), may_be_in_event_order(network)
    if not ordered:
        rows = drawn_rows(network, wanted, rng)
    else:
        rows = event_order(network, rng)
        positions = np.arange(min(wanted, network.size))
        if wanted < network.size and not from_start:
            positions += positions * RUNS // wanted * ((network.size - wanted) // (RUNS - 1))
        if network.count is not None:
            positions = np.searchsorted(np.cumsum(network.weights[rows]), positions, "right")
        rows = rows[positions]
    part = network.take(rows, time=None, count=None, ordered=ordered).without_isolates()
    return _with_random_directions(part, rng)


def shortened(network: Interactions, members: int, rng: np.random.Generator) -> Interactions:
    """Cut a longer log to about this many members: its last rows or, if it has no order, random ones."""
    rows = rows_holding(network, members)
    if network.rows <= rows:
        return network
    if has_order(network):
        return network.take(np.arange(network.rows - rows, network.rows)).without_isolates()
    return network.take(drawn_rows(network, rows, rng), count=None).without_isolates()


def rows_holding(network: Interactions, members: int) -> int:
    """Return how many of the network's rows hold about so many members. It is at least 2."""
    return max(members * network.rows // len(network.members), 2)


def drawn_rows(network: Interactions, most: int, rng: np.random.Generator) -> np.ndarray:
    """Return the rows of up to `most` interactions, drawn uniformly without replacement."""
    drawn = rng.choice(network.size, min(most, network.size), replace=False)
    return drawn if network.count is None else np.searchsorted(np.cumsum(network.weights), drawn, "right")


def follows_another(offsets: np.ndarray) -> np.ndarray:
    """Say of each member whether it comes after another in its interaction."""
    later = np.ones(offsets[-1], bool)
    later[offsets[:-1]] = False
    return later


def reversed_places(offsets: np.ndarray) -> np.ndarray:
    """Return the positions of the members with each row read backwards."""
    return np.repeat(offsets[:-1] + offsets[1:] - 1, np.diff(offsets)) - np.arange(offsets[-1])


def _with_random_directions(network: Interactions, rng: np.random.Generator) -> Interactions:
    """An undirected log with each row's members in a random order. A directed log is returned as it is."""
    if network.directed:
        return network
    members = np.empty_like(network.members)
    for first in range(0, network.rows, _CHUNK):
        offsets = network.offsets[first : first + _CHUNK + 1]
        part = slice(offsets[0], offsets[-1])
        members[part] = network.members[part][_random_places(offsets - offsets[0], network.kind, rng)]
    return replace(network, members=members, member_attributes=pl.DataFrame())


def _random_places(offsets: np.ndarray, kind: str, rng: np.random.Generator) -> np.ndarray:
    """The members' positions with each hyperedge shuffled, and each edge or path flipped by a coin."""
    rows = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    if kind == "hyperedge":
        return np.argsort(rows << 31 | rng.integers(0, 2**31, len(rows)))
    flipped = rng.random(len(offsets) - 1) < 0.5
    return np.where(flipped[rows], reversed_places(offsets), np.arange(len(rows)))
