"""Loading a network as commands and scenarios name it: a source, then selections and conversions."""

from __future__ import annotations

import math
from contextlib import nullcontext, suppress
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

import netstore
from netstore.core.errors import InputError

if TYPE_CHECKING:
    from netstore.networks import Network
    from netstore.networks.times import Span, Time
    from netstore.scans import Scan
    from netstore.store import Store, StoredNetwork

#: A log that would take more than this many bytes in memory is read block by block.
LARGE = 3e9


def is_stored(source: str) -> bool:
    """A source with a dot or a slash is a file or folder, `-` is standard input, and any other is stored."""
    return source != "-" and not any(mark in source for mark in "./\\")


def load(
    source: str | list[str] | Network | Scan,
    *,
    store: Store | None = None,
    scan_from: float = math.inf,
    cluster: str | None = None,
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
) -> Any:
    """Read a file or load a stored network, choose some of its rows, and convert it, in that order.

    On a stored log or graph, the period and simple conditions run on the server. Of a large log, only
    the chosen rows are ever in memory.

    Args:
        source: A file, folder or glob, a list of those, `-` for standard input, a stored name, or a network.
        store: The store to load from. The default is the usual one.
        scan_from: Return a `Scan` for a log whose chosen rows would take more than this many bytes.
        cluster: The address of a Dask scheduler, whose workers are to read the files.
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
    from netstore.scans import Scan

    zone = reading.get("timezone")
    if last is not None and since is not None:
        raise InputError("Give `since` or `last`, not both.")
    choosing = any(choice is not None for choice in (since, before, last, where, where_vertex))
    large = min(scan_from, LARGE if choosing else math.inf)
    network: Any
    if isinstance(source, str) and is_stored(source):
        for_files = [*reading.keys() - {"time_unit", "timezone"}, *["cluster"] * (cluster is not None)]
        if for_files:
            raise InputError(
                f"`{min(for_files)}` is for reading a file, and {source!r} names a stored network. "
                f"For a file of that name, write ./{source}."
            )
        with nullcontext(store) if store else netstore.Store() as opened:
            header = opened.header(source)
            if header.relational and header.memory > large and "time_unit" not in reading:
                network = opened.scan(source)
            elif header.kind == "history" or not (header.rows and choosing):
                network = _in_unit(opened.open(header).load(), **reading)
            else:
                stored = opened.open(header)
                network, since = _candidates(stored, since, before, last, (where, where_vertex), reading)
                last = None
    else:
        network = source if isinstance(source, Scan) else _read(source, large, cluster, reading)
    since = since if last is None else _start_of_last(network, last, before, zone)
    if since is not None or before is not None:
        network = network.between(since, before, zone)
    if where is not None:
        network = network.filter(where)
    if where_vertex is not None:
        network = network.subgraph(where_vertex)
    if isinstance(network, Scan):
        if scan_from == math.inf or any(each is not None for each in (onto, bin, threshold, snapshot)):
            network = network.load()
        elif choosing and cluster is None:
            network = network.load_within(scan_from) or network
    if isinstance(network, Scan):
        return network.map(conversions.project, network.origin.converted("project")) if project else network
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


def _read(source: Any, large: float, cluster: str | None, reading: dict[str, Any]) -> Network | Scan:
    """Files in memory, or as a scan if they are a log that would take more than `large` bytes."""
    from netstore.formats.reading import checked_options, source_parts
    from netstore.formats.sizes import estimated_need

    if cluster is not None:
        return netstore.scan(source, cluster=cluster, **reading)
    if large < math.inf and estimated_need(source_parts(source, checked_options(reading))) > large:
        from netstore.formats.scanning.blocks import NotScannableError

        with suppress(NotScannableError):
            return netstore.scan(source, **reading)
    return netstore.read(source, **reading)


def _in_unit(network: Network, time_unit: str | None = None, timezone: str | None = None) -> Network:
    """A stored network with the reading options applied that it can take."""
    return network if time_unit is None else netstore.with_time_unit(network, time_unit, timezone)


def _candidates(
    stored: StoredNetwork, since: Any, before: Any, last: Any, conditions: tuple, reading: dict[str, Any]
) -> tuple[Network, Time | None]:
    """Load only the rows that the selections could keep. Also returns when the chosen period begins.

    `conditions` are those on the rows and on the vertices, either of which may be None.
    """
    from netstore.networks import Interactions, Vertices
    from netstore.networks.selection import empty_period, period_bounds

    unit, zone = reading.get("time_unit"), reading.get("timezone")
    # Two rows at the first and last times stand in for the network while its times are interpreted.
    times = None if stored.header.times is None else stored.header.times[[0, -1]]
    ends = _in_unit(Interactions.from_pairs(Vertices.numbered(1), [0, 0], [0, 0], time=times), **reading)
    since = since if last is None else _start_of_last(ends, last, before, zone)
    if since is not None or before is not None:
        since, before = period_bounds(since, before, ends.time_range, zone)
    bounds = since, before
    if unit is not None and times is not None and times.dtype.is_numeric():
        bounds = _as_number(since, unit, -1), _as_number(before, unit, 1)
    empty = _in_unit(stored.network(stored.vertices(range(0)), stored.rows(range(0))), **reading)
    for select, condition in zip((empty.filter, empty.subgraph), conditions, strict=True):
        if condition is not None:  # A bad condition is refused before it reaches the server.
            select(condition)
    if (found := stored.candidates(*bounds, *conditions)) is None:
        raise empty_period(*ends.time_range)
    if not found.rows:
        raise InputError(f"Nothing meets the condition {' and '.join(map(repr, filter(None, conditions)))}.")
    return _in_unit(found, **reading), since


def _as_number(instant: datetime | None, unit: str, side: int) -> float | None:
    """A number in a unit of time that is safely before (`side` -1) or after (1) an instant, in any zone."""
    from netstore.networks.times import DAY, LOCAL_UNITS, TIME_UNITS

    if instant is None or not 1 < instant.year < 9999:
        return None
    instant += timedelta(seconds=side * (2 * DAY if unit in LOCAL_UNITS else 1))
    if unit == "yyyymmdd":
        return int(f"{instant:%Y%m%d}")
    epoch = datetime(1899, 12, 30, tzinfo=UTC).timestamp() if unit == "excel" else 0
    return (instant.timestamp() - epoch) * 1e6 / TIME_UNITS[unit]


def _start_of_last(network: Network | Scan, length: Span, before: Time | None, timezone: str | None) -> Any:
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
