"""Adding a network to a stored one of the same kind. Vertices are matched by name."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.networks import History, Interactions, Network, Vertices, columns
from netstore.networks.provenance import Provenance
from netstore.networks.rows import Rows
from netstore.numerics import ragged
from netstore.scans import Scan
from netstore.scans.rows import empty_log
from netstore.store.commit.header import Header
from netstore.store.io.reading import StoredNetwork
from netstore.store.io.writer import Entry, Writer
from netstore.store.schema import check_vertex_names

#: The provenance names this many of the latest appends, so that the header does not grow with each.
_NAMED_APPENDS = 10


def append(
    writer: Writer, added: Network | Scan, entries: Sequence[Entry] = (), record: dict[str, Any] | None = None
) -> None:
    """Add rows and journal entries to a stored network. Waves continue a history from its last.

    With a session's `record` the rows are one of its batches, and otherwise an append that can be undone.
    """
    header, network = writer.header, empty_log(added) if isinstance(added, Scan) else added
    check_vertex_names(network.vertices.names)
    if isinstance(added, Interactions) and not added.rows and header.relational:
        # A log with no rows shows no type of time.
        added = network = replace(added, time=None if header.times is None else header.times.clear())
    _check_alike(header, network)
    attributes = _conformed(network.vertices.attributes, header.vertex_attributes)
    changes: dict[str, Any] = {}
    if record is None:
        _check_no_session(header)
        entries = [("append", header.to_json()), *entries]
        changes["provenance"] = _joined(header.provenance, network.provenance)
    numbers, newcomers = _matched(writer.stored, Vertices.unchecked(network.vertices.names, attributes))
    with writer.parts_of(added) as parts:
        for part in parts:
            rows, further = _as_stored(writer, part, numbers, newcomers)
            writer.add(rows, newcomers, record, entries=entries, **changes, **further)
            newcomers, entries = Vertices.numbered(0), ()


def _as_stored(
    writer: Writer, network: Network, numbers: np.ndarray, newcomers: Vertices
) -> tuple[Rows, dict[str, Any]]:
    """A network's rows with the stored numbers and types, and what they change in the header."""
    header, rows = writer.header, Rows.of(network)
    members = numbers[rows.members]
    if not header.relational and not header.directed:
        members = np.sort(members.reshape(-1, 2)).reshape(-1)
    changes: dict[str, Any] = {}
    attributes = _conformed(rows.attributes, header.attributes)
    member_attributes = _conformed(rows.member_attributes, header.member_attributes)
    rows = Rows(members, rows.offsets, rows.own, attributes, member_attributes)
    if header.times is not None:
        rows, changes = _in_one_time_type(header, header.times, rows, network)
    if isinstance(network, Interactions):
        changes["ordered"] = header.ordered and network.ordered
    elif isinstance(network, History) and not header.continuous:
        rows, changes["closings"] = _continued(writer, rows, network.times.cast(changes["times"].dtype))
    else:
        _check_no_repeats(writer.stored, rows, newcomers)
        changes |= {"in_order": header.in_order and not len(rows)}
    return rows, changes


def check(header: Header | None, log: Interactions) -> None:
    """Refuse rows that could not be appended, or without a header stored, without asking the server."""
    check_vertex_names(log.vertices.names)
    if header and log.rows:
        _check_alike(header, log)
        _conformed(log.attributes, header.attributes)
        _conformed(log.member_attributes, header.member_attributes)


def _check_alike(header: Header, network: Network) -> None:
    """Refuse to append a network of another kind, direction or type of time."""

    def traits(value: Header, kind: str) -> list[str]:
        clock = "instants" if value.time_type == columns.INSTANT else "numbers"
        return [
            f"of the kind {kind}",
            "directed" if value.directed else "undirected",
            "untimed" if value.times is None else f"timed by {clock}",
            "observed without a break" if value.continuous else "observed in waves",
        ]

    # Hyperedges or paths that all happen to have two members are read as edges.
    kind = header.kind if network.kind == "edge" and header.relational else network.kind
    added = traits(Header.before(header.name, network), kind)
    for old, new in zip(traits(header, header.kind), added, strict=True):
        if old != new:
            stored = f"The stored network {header.name!r} is {old}"
            raise InputError(f"{stored}, but what you are appending is {new}.")


def _check_no_session(header: Header) -> None:
    if header.record is not None:
        raise InputError(
            f"The network {header.name!r} belongs to a session, which could not be resumed after an append. "
            "Export it and import it under another name first."
        )


def _joined(stored: Provenance, added: Provenance) -> Provenance:
    """One step for all the appends, so that a daily append does not nest ever deeper."""
    if (stored.origin, stored.name) == ("conversion", "append"):
        earlier = stored.details["added"]
        appends = stored.details.get("appends", len(earlier)) + 1
        latest = [*earlier, str(added)][-_NAMED_APPENDS:]
        return replace(stored, details={"added": latest, "appends": appends})
    return stored.converted("append", added=[str(added)], appends=1)


def _conformed(frame: pl.DataFrame, types: Mapping[str, pl.DataType]) -> pl.DataFrame:
    """Columns in the types that are stored, where no value changes. Whole numbers may widen to real ones."""
    conformed = {}
    for name, column in frame.to_dict().items():
        stored = types.get(name, pl.Null())
        widens = stored in (pl.Int8, pl.Int16, pl.Int32, pl.Int64) and column.dtype in (pl.Int64, pl.Float64)
        cast = column if stored in (pl.Null, column.dtype) else _exactly(column, stored)
        if cast is None and not widens:
            raise InputError(
                f"The attribute {name!r} is stored as {stored}, which cannot hold the {column.dtype} values "
                "that you are appending. Cast or rename the column."
            )
        conformed[name] = column if cast is None else cast
    return pl.DataFrame(conformed)


def _exactly(column: pl.Series, dtype: pl.DataType) -> pl.Series | None:
    """A column in another type, or None if that would change a value."""
    if not column.count():
        return pl.Series([None] * len(column), dtype=dtype)
    try:
        cast = column.cast(dtype)
        return cast if cast.cast(column.dtype).equals(column) else None
    except pl.exceptions.PolarsError:
        return None


def _matched(stored: StoredNetwork, vertices: Vertices) -> tuple[np.ndarray, Vertices]:
    """The stored number of each vertex, and those that are new."""
    numbers = stored.numbers(vertices.names)
    known, new = np.flatnonzero(numbers >= 0), np.flatnonzero(numbers < 0)
    if vertices.attributes.width and len(known):
        old = stored.vertices(numbers[known])
        for name, given in vertices.take(known).attributes.to_dict().items():
            kept = old.attributes.get_column(name, default=given.clear(len(given))).cast(given.dtype)
            for place in (given.is_not_null() & given.ne_missing(kept)).arg_true().head(1):
                raise InputError(
                    f"The vertex {old.names[place]!r} is stored with {name} = {kept[place]!r}, and an append "
                    f"cannot change that to {given[place]!r}. Leave the attribute out, or import afresh."
                )
    numbers[new] = stored.header.vertices + np.arange(len(new))
    return numbers, vertices.take(new)


def _in_one_time_type(header: Header, times: pl.Series, rows: Rows, network: Network) -> tuple[Rows, dict]:
    """Rows and header fields in one type of time. Whole and real times together are real."""
    added = network.times if isinstance(network, History) else rows.own["time"]
    dtype = times.dtype if added.dtype == times.dtype or added.is_empty() else pl.Float64()
    if _exactly(times, dtype) is None or _exactly(added, dtype) is None:
        raise InputError(
            f"{header.name!r} and what you are appending mix real times with whole ones that are too large "
            "to be exact as real numbers. Give both in one type."
        )
    times = times.cast(dtype)
    changes = {"times": times}
    if header.horizon is not None:
        changes = {"times": header.observed_at(added.cast(dtype)), "horizon": header.horizon.cast(dtype)}
    own = rows.own.with_columns(pl.exclude("count").cast(dtype))
    return replace(rows, own=own), changes


def _continued(writer: Writer, rows: Rows, waves: pl.Series) -> tuple[Rows, pl.DataFrame]:
    """A tie in both the last stored wave and the first new one is one spell. Other open spells end there."""
    header, opening = writer.header, waves.head(1)
    if (pl.concat([opening, rows.own["start"].alias("time")]) <= header.horizon).any():
        raise InputError(
            f"Waves can only be appended after the end of {header.name!r}, at {header.summary().last_time}, "
            f"but these begin at {opening[0]}."
        )
    spells = rows.own.with_columns(key=ragged.pair_keys(rows.source, rows.target, directed=True))
    open_keys = pl.Series("key", writer.open_ties().keys)
    # A spell has one value of each attribute, so spells with attributes are never merged.
    merging = not (header.attributes or rows.attributes.width)
    lasts = spells["key"].is_in(open_keys.implode()) & (spells["start"] == opening) & merging
    lasting = spells.filter(lasts).select("key", "end")
    ended = open_keys.to_frame().join(lasting, on="key", how="anti").with_columns(end=pl.lit(opening).first())
    return rows.take(np.flatnonzero(~lasts.to_numpy())), pl.concat([lasting.drop_nulls(), ended])


def _check_no_repeats(stored: StoredNetwork, rows: Rows, newcomers: Vertices) -> None:
    """Build the joined network, which refuses a repeated tie or an overlapping spell by name."""
    header = stored.header
    old = stored.rows(range(header.rows))
    names = pl.concat([stored.vertices(range(header.vertices)).names, newcomers.names])
    ends = ragged.paired(np.append(old.source, rows.source), np.append(old.target, rows.target))
    own = pl.concat([old.own, rows.own], how="vertical_relaxed")
    stored.network(Vertices.unchecked(names), Rows(*ends, own))
