"""A table whose columns have roles, to a network."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import reduce
from operator import and_, or_
from typing import Any

import numpy as np
import polars as pl

from netstore.errors import InputError
from netstore.formats import cells, headers, layout, members, name_lists, roles, spellings, ties
from netstore.formats.options import Options
from netstore.formats.table import DROP, Table, inner, literal
from netstore.formats.times import times
from netstore.networks import Interactions, Network, Provenance, Vertices
from netstore.networks.columns import beside, offsets_of

_PATH_HEADERS = ("path", "hops", "hop", "route", "itinerary", "trip")
_LONG_ROW = (
    "has more cells than the header, from {} on. Put a name that holds the separator in quotation marks. If "
    "every row begins with its number, give the roles in order, as in --columns _,source,target."
)
#: Sources whose rows are events, even if they have a start and an end.
_EVENT_HEADERS = ("caller", "calling", "callingnumber", "anumber", "sender", "payer", "startstation")


@dataclass(frozen=True)
class _Columns:
    """A table's columns by role, and the rest as attributes."""

    table: Table
    options: Options
    by_role: dict[str, list[pl.Series]]
    attributes: pl.DataFrame

    def __contains__(self, role: str) -> bool:
        return role in self.by_role

    def __getitem__(self, role: str) -> pl.Series:
        return self.by_role[role][0]

    def times(self, role: str) -> pl.Series | None:
        if role not in self:
            return None
        found = self.by_role[role]
        words = {headers.word(part.name): part for part in found}
        if {"year", "month"} <= words.keys():
            parts = [cells.names(words.pop(name), self.table) for name in headers.CALENDAR if name in words]
            found = [pl.select(pl.concat_str(parts, separator="-")).to_series(), *words.values()]
        column, *more = found
        if more:
            parts = [cells.names(part, self.table) for part in found]
            day, *clock = sorted(parts, key=lambda part: bool(part.str.contains(r"^\d+:").any()))
            # A workbook gives a date its midnight, and a time of day its day zero.
            day = day.str.replace(r" 00:00:00(\.0+)?$", "")
            column = pl.select(pl.concat_str(day, *clock, separator=" ")).to_series()
        return times(column, self.table, self.options, role)

    def counts(self) -> pl.Series | None:
        return cells.counts(self["count"], self.table, self.options) if "count" in self else None


def from_table(table: Table, options: Options) -> Network:
    """The network that a table holds, in whichever shape its roles give."""
    table = _without_repeated_headers(table)
    assigned = roles.assign(table, options)
    complete = _complete_rows(table, assigned) if options.drop_incomplete else table
    network = _from_columns(_by_role(complete, assigned, options))
    if dropped := len(table.cells) - len(complete.cells):
        return replace(network, provenance=Provenance(details={"incomplete_rows": dropped}))
    return network


def _from_columns(columns: _Columns) -> Network:
    table, options = columns.table, columns.options
    over_time = {"wave", "start", "end", "formed"} & columns.by_role.keys()
    if over_time or (options.kind == "history" and "time" in columns):
        return _history(columns)
    _check_weight(columns)
    by_member = "interaction" in columns and "vertex" in columns
    network = _memberships(columns) if by_member else _rows(columns, columns.times("time"))
    if table.text and table.header is None and options.header is None and network.time is None:
        layout.check_first_edge(network, table)
    return network


def _complete_rows(table: Table, assigned: list[str]) -> Table:
    """The rows that have a cell for each role. One recipient or member is enough, and an end may be open."""
    needed = {role for role in assigned if role in headers.HEADERS} - {"end"}
    kept = pl.repeat(True, len(table.cells), eager=True)
    for role in needed:
        filled = [_filled(table.column(index), table) for index, its in enumerate(assigned) if its == role]
        kept &= reduce(and_ if role == "time" else or_, filled)
    return table.take(kept.arg_true())


def _filled(column: pl.Series, table: Table) -> pl.Series:
    if column.dtype == pl.List:
        return (column.list.len() > 0).fill_null(False)
    return (~cells.names(column, table).str.contains(name_lists.UNDISCLOSED)).fill_null(False)


def _without_repeated_headers(table: Table) -> Table:
    """Files that were joined end to end repeat their header."""
    if not (table.text and table.header and len(table.header) > 1):
        return table
    repeated = (table.column(0) == table.header[0]) & (table.column(1) == table.header[1])
    return table.take((~repeated.fill_null(False)).arg_true()) if repeated.any() else table


def _by_role(table: Table, assigned: list[str], options: Options) -> _Columns:
    found = [table.column(index) for index in range(len(assigned))]
    longer = table.longer_than(len(assigned))
    if assigned.count("members") == 1 and longer and (table.text or table.header is None):
        # The members take up whatever the other roles leave, at either end of the line.
        lists, at = table.lists(), assigned.index("members")
        sizes = lists.list.len().cast(pl.Int64)
        table.refuse(sizes < len(assigned), sizes, f"has too few cells for {', '.join(assigned)}.")
        spanned = lists if len(assigned) == 1 else inner(lists, at, len(assigned) - at - 1)
        after = [lists.list.get(index - len(assigned)) for index in range(at + 1, len(assigned))]
        found[at:] = [new.alias(old.name) for new, old in zip([spanned, *after], found[at:], strict=True)]
        if assigned == ["members"] and not options.columns:
            members.check_uncounted(lists, table)
    elif longer and table.header is not None:
        beyond = table.beyond(len(assigned))
        table.refuse(beyond.is_not_null(), beyond, _LONG_ROW)
    by_role, kept = defaultdict(list), []
    for role, column in zip(assigned, found, strict=True):
        if not role.startswith(roles.KEEP):
            by_role[role].append(column)
        elif not table.text:
            kept.append(column.alias(literal(role[1:])))
        elif role[1:] or column.count():
            kept.append(cells.attribute(column, table, options).alias(literal(role[1:]) or column.name))
    if "interaction" in by_role and "vertex" not in by_role and by_role.keys() & {"members", "source"}:
        kept.append(by_role.pop("interaction")[0].alias("interaction"))
    return _Columns(table, options, dict(by_role), cells.side_by_side(kept))


def _check_weight(columns: _Columns) -> None:
    """A weight in whole numbers may be a count, which would change every degree."""
    options = columns.options
    if "count" in columns or options.columns or options.kind == "graph":
        return
    for column in columns.attributes:
        whole = column.dtype.is_numeric() and ((column >= 1) & (column == column.floor())).all()
        if headers.word(column.name) in ("weight", "weights") and whole and (column > 1).any():
            raise InputError(
                f"The column {column.name!r} of {columns.table.name} may count interactions, or only "
                f"describe them. Pass --columns count={column.name} or --columns +{column.name}."
            )


def _who(columns: _Columns) -> tuple[members.Members, str, bool]:
    """The members of each row, the kind of interaction that they suggest, and whether order matters."""
    table, options = columns.table, columns.options
    lists = columns.by_role.get("members", [])
    path = options.kind == "path" or any(headers.word(column.name) in _PATH_HEADERS for column in lists)
    kind = "path" if path else "hyperedge"
    if len(lists) == 1 and (
        table.header or options.member_separator or not options.separator or table.longer_than(1)
    ):
        lists = [name_lists.as_lists(lists[0], table, options)]
    if "source" not in columns:
        if "target" in columns:
            raise InputError(f"The columns of {table.name} have a target and no source. Add it to --columns.")
        lists = lists or [members.required(columns["vertex"], table, "vertex")]
        return members.listed(_joined(lists, table), table, gaps=len(lists) > 1 and not path), kind, path
    source = members.required(columns["source"], table, "source")
    lists += [
        name_lists.recipients(column, source, table, options) for column in columns.by_role.get("target", [])
    ]
    if not lists:
        raise InputError(f"The columns of {table.name} have a source and no target. Add it to --columns.")
    if len(lists) == 1 and lists[0].dtype == pl.String:
        return members.pairs(source, members.required(lists[0], table, "target")), "edge", True
    found = members.listed(_joined([source, *lists], table), table, least=2, gaps=not path)
    return found, "edge" if not path and (np.diff(found[2]) == 2).all() else kind, True


def _joined(columns: list[pl.Series], table: Table) -> pl.Series:
    if len(columns) == 1 and columns[0].dtype == pl.List:
        return columns[0]
    lists = [
        column.cast(pl.List(pl.String)).fill_null([])
        if column.dtype == pl.List
        else cells.names(column, table)
        for column in columns
    ]
    return pl.select(pl.concat_list(lists)).to_series()


def _rows(columns: _Columns, time: pl.Series | None) -> Interactions:
    (vertices, numbers, offsets), kind, directed = _who(columns)
    vertices, numbers = spellings.merged(vertices, numbers, columns.table)
    network = Interactions(
        vertices, numbers, offsets, kind=kind, directed=directed, attributes=columns.attributes
    )
    return timed(network, time, columns.counts())


def timed(network: Interactions, time: pl.Series | None, count: pl.Series | None) -> Interactions:
    """Add the times and counts. A row that was seen zero times only declares its vertices."""
    count = None if count is None or (count == 1).all() else count
    if count is not None and (count == 0).any():
        seen = (count > 0).arg_true()
        return network.take(seen, time=None if time is None else time[seen], count=count[seen])
    return network if time is None and count is None else replace(network, time=time, count=count)


def _memberships(columns: _Columns) -> Interactions:
    """One membership a row. A column that varies within an interaction describes its members."""
    table = columns.table
    key = cells.names(columns["interaction"], table)
    table.refuse(key.is_null(), key, f"does not say which interaction it belongs to. {DROP}")
    names = members.required(columns["vertex"], table, "vertex")
    vertices, numbers = spellings.merged(*Vertices.encode(names), table)
    groups, group = Vertices.encode(key)
    position = columns.times("position")
    order = np.lexsort((group,) if position is None else (position.to_physical().to_numpy(), group))
    offsets = offsets_of(np.bincount(group, minlength=len(groups)))
    first = order[offsets[:-1]]
    path = columns.options.kind == "path" or any(
        headers.word(columns[role].name) in _PATH_HEADERS for role in ("interaction", "vertex")
    )

    def shared(column: pl.Series) -> pl.Series:
        return column.eq_missing(column.gather(first[group]))

    whole = [groups.names.alias("interaction")]
    varying = []
    for column in columns.attributes:
        whole.append(column[first]) if shared(column).all() else varying.append(column[order])
    time, count = columns.times("time"), columns.counts()
    if count is not None:
        table.refuse(~shared(count), count, "has the count {}, unlike the first row of its interaction.")
    if time is not None and not shared(time).all():
        # Members that joined one by one: the interaction is dated from the first of them.
        if position is None:
            order = np.lexsort((time.to_physical().to_numpy(), group))
            varying = [columns.attributes[column.name][order] for column in varying]
        varying.append(time[order].alias(columns["time"].name))
        time = pl.DataFrame({"t": time, "g": group}).select(pl.col("t").min().over("g")).to_series()
    fields: dict[str, Any] = {"kind": "path" if path else "hyperedge", "directed": path}
    attributes = beside(whole[:1], pl.DataFrame(whole[1:]))
    network = Interactions(
        vertices,
        numbers[order],
        offsets,
        attributes=attributes,
        member_attributes=pl.DataFrame(varying),
        **fields,
    )
    return timed(network, *(None if column is None else column[first] for column in (time, count)))


def _history(columns: _Columns) -> Network:
    table, options = columns.table, columns.options
    role = next((role for role in ("wave", "start", "time") if role in columns), None)
    if role is None:
        raise InputError(f"The columns of {table.name} say when ties end but not when they start.")
    if role == "wave" and columns[role].dtype == pl.String:  # Waves are often called w1, w2 or T1, T2.
        columns.by_role[role][0] = columns[role].str.replace(r"^(?i)(?:wave|w|t)[ _]?([0-9]+)$", "$1")
    when, end = columns.times(role), columns.times("end")
    assert when is not None
    events = (
        role == "start" and "source" in columns and headers.word(columns["source"].name) in _EVENT_HEADERS
    )
    if options.kind in ("edge", "hyperedge", "path") or (events and options.kind is None):
        rest = [column for column in (end, *columns.by_role.get("formed", ())) if column is not None]
        return _rows(replace(columns, attributes=beside(rest, columns.attributes)), when)
    if not {"source", "target"} <= columns.by_role.keys():
        raise InputError(f"Waves and spells need a source and a target, and {table.name} has neither role.")
    source, target = (members.required(columns[end], table, end) for end in ("source", "target"))
    vertices, ends = spellings.merged(*Vertices.encode(source, target), table)
    loops = pl.Series(ends[::2] == ends[1::2])
    table.refuse(loops, source, "ties {} to itself. To read the rows as a log, pass --kind edge.")
    pairs, directed = (vertices, ends[::2], ends[1::2]), not options.undirected
    if "formed" in columns:
        formed = cells.names(columns["formed"], table).str.to_lowercase()
        known = formed.is_in(["true", "false", "1", "0", "+1", "-1"]).fill_null(False)
        table.refuse(~known, formed, "has {} where true or false should say whether the tie formed.")
        return ties.from_changes(*pairs, when, formed.is_in(["true", "1", "+1"]), directed=directed)
    count = columns.counts()
    if role != "start":
        present = None if count is None else count > 0
        return ties.from_waves(*pairs, when, present, columns.attributes, directed=directed)
    end = when.clear(len(when)) if end is None or not end.count() else end
    if end.dtype.is_temporal() != when.dtype.is_temporal():
        raise InputError(f"The starts and ends in {table.name} must be all numbers or all dates.")
    table.refuse(end <= when, end, "ends at {}, no later than it starts. For a log, pass --kind edge.")
    return ties.from_spells(*pairs, when, end, beside([count], columns.attributes), directed=directed)
