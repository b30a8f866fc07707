"""A table whose columns have roles, to a network."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.formats import cells, headers, layout, members, name_lists, spellings
from netstore.formats.options import Options
from netstore.formats.role_columns import RoleColumns, gather
from netstore.formats.table import DROP, Table
from netstore.networks import History, Interactions, Network, Provenance, Vertices, ties
from netstore.networks.columns import beside, offsets_of, take
from netstore.networks.interactions import KINDS

_PATH_HEADERS = ("path", "hops", "hop", "route", "itinerary", "trip")
#: Sources whose rows are events, even if they have a start and an end.
_EVENT_HEADERS = ("caller", "calling", "callingnumber", "anumber", "sender", "payer", "startstation")


def from_table(table: Table, options: Options) -> Network:
    """The network that a table holds, in whichever shape its roles give."""
    columns = gather(table, options)
    over_time = {"wave", "start", "end", "formed"} & columns.by_role.keys()
    if over_time or (options.kind == "history" and "time" in columns):
        network = _over_time(columns)
    else:
        network = _interactions(columns)
    if columns.dropped:
        return replace(network, provenance=Provenance(details={"incomplete_rows": columns.dropped}))
    return network


def _interactions(columns: RoleColumns) -> Interactions:
    table = columns.table
    _check_weight(columns)
    by_member = "interaction" in columns and "vertex" in columns
    network = _memberships(columns) if by_member else _rows(columns, columns.times("time"))
    if table.text and table.header is None and columns.options.header is None and network.time is None:
        layout.check_first_edge(network, table)
    return network


def _check_weight(columns: RoleColumns) -> None:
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


def _who(columns: RoleColumns) -> tuple[members.Members, str, bool]:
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
        lists = lists or [columns.names("vertex")]
        return members.listed(_joined(lists, table), table, gaps=len(lists) > 1 and not path), kind, path
    source = columns.names("source")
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
    named = partial(cells.names, table=table)
    each = pl.element().map_batches(named, pl.String, is_elementwise=True)
    lists = [
        column.list.eval(each).fill_null([]) if column.dtype == pl.List else named(column)
        for column in columns
    ]
    return pl.select(pl.concat_list(lists)).to_series()


def _rows(columns: RoleColumns, time: pl.Series | None) -> Interactions:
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


def _memberships(columns: RoleColumns) -> Interactions:
    """One membership a row. A column that varies within an interaction describes its members."""
    table = columns.table
    key = cells.names(columns["interaction"], table)
    table.refuse(key.is_null(), key, f"does not say which interaction it belongs to. {DROP}")
    vertices, numbers = spellings.merged(*Vertices.encode(columns.names("vertex")), table)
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

    time, count = columns.times("time"), columns.counts()
    if count is not None:
        table.refuse(~shared(count), count, "has the count {}, unlike the first row of its interaction.")
    whole = [column[first] for column in columns.attributes if shared(column).all()]
    varying = [column for column in columns.attributes if not shared(column).all()]
    if time is not None and not shared(time).all():
        # Members that joined one by one: the interaction is dated from the first of them.
        if position is None:
            order = np.lexsort((time.to_physical().to_numpy(), group))
        varying.append(time.alias(columns["time"].name))
        time = time.to_frame("time").select(pl.col("time").min().over(pl.Series(group))).to_series()
    network = Interactions(
        vertices,
        numbers[order],
        offsets,
        kind="path" if path else "hyperedge",
        directed=path,
        attributes=beside([groups.names.alias("interaction")], pl.DataFrame(whole)),
        member_attributes=take(pl.DataFrame(varying), order),
    )
    return timed(network, *(None if column is None else column[first] for column in (time, count)))


def _over_time(columns: RoleColumns) -> Network:
    """Waves, spells or changes: a history, or a log if that is asked for or the rows are events."""
    kind = columns.options.kind
    role = next((role for role in ("wave", "start", "time") if role in columns), None)
    if role is None:
        raise InputError(f"The columns of {columns.table.name} say when ties end but not when they start.")
    if role == "wave" and columns[role].dtype == pl.String:  # Waves are often called w1, w2 or T1, T2.
        columns.by_role[role][0] = columns[role].str.replace(r"^(?i)(?:wave|w|t)[ _]?([0-9]+)$", "$1")
    when, end = columns.times(role), columns.times("end")
    assert when is not None
    source = headers.word(columns["source"].name) if "source" in columns else None
    if kind in KINDS or (kind is None and role == "start" and source in _EVENT_HEADERS):
        rest = beside([end, *columns.by_role.get("formed", ())], columns.attributes)
        return _rows(replace(columns, attributes=rest), when)
    return _history(columns, when, end, spells=role == "start")


def _history(columns: RoleColumns, when: pl.Series, end: pl.Series | None, spells: bool) -> History:
    table = columns.table
    if not {"source", "target"} <= columns.by_role.keys():
        raise InputError(f"Waves and spells need a source and a target, and {table.name} has neither role.")
    source, target = columns.names("source"), columns.names("target")
    vertices, ends = spellings.merged(*Vertices.encode(source, target), table)
    loops = pl.Series(ends[::2] == ends[1::2])
    table.refuse(loops, source, "ties {} to itself. To read the rows as a log, pass --kind edge.")
    pairs, directed = (vertices, ends[::2], ends[1::2]), not columns.options.undirected
    if "formed" in columns:
        formed = cells.names(columns["formed"], table).str.to_lowercase()
        known = formed.is_in(["true", "false", "1", "0", "+1", "-1"]).fill_null(False)
        table.refuse(~known, formed, "has {} where true or false should say whether the tie formed.")
        return ties.from_changes(*pairs, when, formed.is_in(["true", "1", "+1"]), directed=directed)
    count = columns.counts()
    if not spells:
        rows = np.arange(len(when)) if count is None else (count > 0).arg_true().to_numpy()
        return ties.from_waves(
            vertices,
            ends[::2][rows],
            ends[1::2][rows],
            when[rows],
            take(columns.attributes, rows),
            times=when,
            directed=directed,
        )
    end = when.clear(len(when)) if end is None or not end.count() else end
    if end.dtype.is_temporal() != when.dtype.is_temporal():
        raise InputError(f"The starts and ends in {table.name} must be all numbers or all dates.")
    table.refuse(end <= when, end, "ends at {}, no later than it starts. For a log, pass --kind edge.")
    return ties.from_spells(*pairs, when, end, beside([count], columns.attributes), directed=directed)
