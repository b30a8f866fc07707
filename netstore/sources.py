"""Loading a network as commands and scenarios name it: a source, then selections and conversions."""

from __future__ import annotations

from contextlib import nullcontext
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

import netstore
from netstore.core.errors import InputError

if TYPE_CHECKING:
    from netstore.networks import Network
    from netstore.networks.times import Span, Time
    from netstore.store import Store


def is_stored(source: str) -> bool:
    """A source with a dot or a slash is a file or folder, `-` is standard input, and any other is stored."""
    return source != "-" and not any(mark in source for mark in "./\\")


def load(
    source: str | Network,
    *,
    store: Store | None = None,
    where: str | None = None,
    where_vertex: str | None = None,
    since: Time | None = None,
    before: Time | None = None,
    last: Span | None = None,
    project: bool = False,
    onto: str | None = None,
    threshold: int | None = None,
    bin: Span | None = None,
    aligned: bool = True,
    snapshot: Time | None = None,
    **reading: Any,
) -> Network:
    """Read a file or load a stored network, choose some of its rows, and convert it, in that order.

    Args:
        source: A file, folder or glob, `-` for standard input, a stored name, or a network.
        store: The store to load from. The default is the usual one.
        where, where_vertex: The conditions of `filter` and `subgraph`.
        since, before: The bounds of `between`.
        last: Keep only this long a period, which ends at the network's last time or else at `before`.
        project: Break hyperedges and paths into edges.
        onto: The mode to project a two-mode network onto.
        threshold, bin, aligned, snapshot: As in `netstore.threshold`, `bin_waves` and `History.snapshot`.
        **reading: The options of `netstore.read`. A stored network takes only `time_unit` and `timezone`.

    Raises:
        InputError: If the source cannot be read, a step does not suit it, or nothing is left.

    Examples:
        >>> netstore.write(netstore.Interactions.from_lists(["ab", "bc", "ca"], time=[1, 2, 9]), "log.csv")
        >>> load("log.csv", before=5, threshold=1)
        <Graph: 3 vertices, 2 ties>
    """
    from netstore.networks import History, conversions, require

    zone = reading.get("timezone")
    network: Any = (
        _stored(source, store, **reading)
        if isinstance(source, str) and is_stored(source)
        else netstore.read(source, **reading)
    )
    if last is not None:
        if since is not None:
            raise InputError("Give `since` or `last`, not both.")
        since = _start_of_last(network, last, before, zone)
    if since is not None or before is not None:
        network = network.between(since, before, zone)
    if where is not None:
        network = network.filter(where)
    if where_vertex is not None:
        network = network.subgraph(where_vertex)
    if onto is not None:
        network = conversions.project_mode(network, onto)
    if project:
        network = conversions.project(network)
    if bin is not None:
        at_least = 1 if threshold is None else threshold
        network = conversions.bin_waves(network, bin, at_least, timezone=zone, aligned=aligned)
    elif threshold is not None:
        network = conversions.threshold(network, threshold)
    if snapshot is not None:
        network = require(network, (History,), "`snapshot`").snapshot(snapshot, zone)
    return network


def _stored(
    name: str, store: Store | None, time_unit: str | None = None, timezone: str | None = None, **reading: Any
) -> Network:
    if reading:
        raise InputError(
            f"`{next(iter(reading))}` is for reading a file, and {name!r} names a stored network. "
            f"For a file of that name, write ./{name}."
        )
    with nullcontext(store) if store else netstore.Store() as opened:
        network = opened.load(name)
    return network if time_unit is None else netstore.with_time_unit(network, time_unit, timezone)


def _start_of_last(network: Network, length: Span, before: Time | None, timezone: str | None) -> Any:
    """When a period of this length begins, if it ends at `before` or else at the network's last time."""
    from netstore.networks.times import span_in, time_in

    first, last = network.time_range
    if first is None:
        raise InputError("`last` needs a network with times, and this one has none.")
    end = last if before is None else time_in(before, first, last, timezone)
    span = span_in(length, first, last)
    if isinstance(end, datetime):
        return end - timedelta(seconds=min(span, (end - first).total_seconds()))
    return max(end - (int(span) if span == int(span) else span), first)
