"""From a `Schema` and a table's cells to a network. No role is inferred here."""

from collections import defaultdict
from dataclasses import replace
from functools import reduce
from operator import and_, or_

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.formats.adjusting import on_vertices
from netstore.formats.options import DURATIONS, KEEP, SKIP, Options
from netstore.formats.tables import cells, members, times
from netstore.formats.tables.schema import Schema
from netstore.formats.tables.table import DROP, Table, literal
from netstore.networks import History, Interactions, Network, Vertices, ties
from netstore.networks.columns import beside, take
from netstore.numerics.ragged import offsets_of

_OPTIONAL = ("end", "zone", "censored", "direction", "targets", SKIP, *DURATIONS)


def build(table: Table, schema: Schema, options: Options) -> tuple[Network, Table]:
    """Build the network. Also returns the table, without any incomplete rows that were left out."""
    rows = _complete_rows(table, schema) if options.drop_incomplete else table
    builder = _Builder(rows, schema, options)
    methods = {"rows": builder.log, "memberships": builder.memberships}
    network: Network = methods.get(schema.shape, builder.history)()
    if isinstance(table.cells, pl.DataFrame) and (missing := _missing_ends(network, table)):
        blanked = table.cells.select(pl.all().replace(missing, None))
        return build(replace(table, cells=blanked), schema, options)
    if (len(rows) < len(table) or "targets" in schema.roles) and not schema.modes:
        # A vertex whose every row lacks a partner or a time is an isolate.
        known = network.vertices.names
        roles = ("source", "vertex", "target") if network.kind != "hyperedge" else ("source", "vertex")
        named = [cells.shown(table.column(i)) for i, role in enumerate(schema.roles) if role in roles]
        names = pl.concat([known, *(members.as_in(known, column).alias("vertex") for column in named)])
        names = names.filter(~names.str.contains(members.UNDISCLOSED)).unique(maintain_order=True)
        network = on_vertices(network, Vertices.unchecked(names))
    return network, rows


def _missing_ends(network: Network, table: Table) -> list[str]:
    """Words such as NA that stand for an edge's end, where every other end is a number."""
    names = network.vertices.names
    if not table.text or network.kind in ("hyperedge", "path"):
        return []
    missing = names.filter(names.is_in(cells.MISSING))
    alone = 0 < len(missing) == (~names.str.contains(r"^(0|[1-9]\d*)$")).sum() < len(names)
    return missing.to_list() if alone else []


def timed(network: Interactions, time: pl.Series | None, count: pl.Series | None) -> Interactions:
    """Add the times and counts. A row that was seen zero times only declares its vertices."""
    count = None if count is None or (count == 1).all() else count
    if count is not None and (count == 0).any():
        seen = (count > 0).arg_true()
        return network.take(seen, time=None if time is None else time[seen], count=count[seen])
    return network if time is None and count is None else replace(network, time=time, count=count)


def _complete_rows(table: Table, schema: Schema) -> Table:
    """The rows that have a cell for each role. One recipient or member is enough, and an end may be open."""

    def filled(column: pl.Series) -> pl.Series:
        if column.dtype == pl.List:
            return (column.list.len() > 0).fill_null(False)
        return (~cells.names(column, table).str.contains(members.UNDISCLOSED)).fill_null(False)

    kept = pl.repeat(True, len(table), eager=True)
    for role in {role for role in schema.roles if role not in _OPTIONAL and role[0] != KEEP}:
        found = [filled(table.column(index)) for index, its in enumerate(schema.roles) if its == role]
        kept &= reduce(and_ if role == "time" else or_, found)
    return table.take(kept.arg_true(), "incomplete")


def _columns(table: Table, roles: tuple[str, ...], options: Options) -> list[pl.Series]:
    """A column for each role. Members or targets take up whatever cells the other roles leave."""
    found, width = [table.column(index) for index in range(len(roles))], len(roles)
    spread = [index for index, role in enumerate(roles) if role in ("members", "targets")]
    if table.width > width and len(spread) == 1 and (table.text or table.header is None):
        at, sizes = spread[0], table.lists.list.len()
        table.refuse(sizes < width - (roles[at] == "targets") * 2, sizes, "has too few cells for its roles.")
        after = [table.lists.list.get(index - width) for index in range(at + 1, width)]
        cut = [table.span(at, width - at - 1), *after]
        found[at:] = [new.alias(old.name) for new, old in zip(cut, found[at:], strict=True)]
    elif table.width > width and table.header is not None:
        # If every row runs on, the last attribute is a list. A row that begins with its number runs on too.
        extra = table.span(width).list.drop_nulls().list.first()
        numbered = table.width == width + 1 and found[0].is_unique().all() and not options.in_order
        if extra.has_nulls() or numbered or roles[-1][0] not in (KEEP, SKIP):
            answers = [{"columns": ",".join([SKIP, *roles])}] * numbered
            complaint = "has more cells than the header, from {} on. A separator in a name needs quotes."
            table.refuse(extra.is_not_null(), extra, complaint, *answers)
        found[-1] = table.span(width - 1).list.join(table.separator or ",").alias(found[-1].name)
    return found


class _Builder:
    """A table's columns by role, and the rest as attributes."""

    def __init__(self, table: Table, schema: Schema, options: Options) -> None:
        self.schema, self.options = schema, options
        found = _columns(table, schema.roles, options)
        if "targets" in schema.roles:  # Each target is an edge of its own.
            at = schema.roles.index("targets")
            lists = found[at] if found[at].dtype == pl.List else members.as_lists(found[at], table, options)
            found[at] = lists.list.first()  # Repeating the lists would take their length squared.
            table = replace(table, cells=cells.side_by_side(found)).repeated(lists)
            found = [table.column(index) for index in range(len(found))]
            found[at] = lists.explode().drop_nulls()
        self.table, self.by_role, kept = table, defaultdict(list), []
        for role, column in zip(schema.roles, found, strict=True):
            name = literal(role.removeprefix(KEEP))
            if not role.startswith(KEEP):
                self.by_role["target" if role == "targets" else role].append(column)
            elif name or column.count():
                typed = cells.attribute(column, table, options) if table.text else column
                kept.append(typed.alias(name or column.name))
        if schema.shape != "memberships":
            kept += [column.alias("interaction") for column in self.by_role["interaction"]]
        self.attributes = cells.side_by_side(kept + self.by_role["zone"])

    def times(self, *roles: str) -> pl.Series | None:
        """The times under the first of these roles that a column has."""
        for role in filter(self.by_role.__getitem__, roles):
            column = times.joined(self.by_role[role], self.table)
            return times.read_times(column, self.table, self.options, role, *self.by_role["zone"])
        return None

    def counts(self) -> pl.Series | None:
        found = self.by_role["count"]
        return cells.counts(found[0], self.table, self.options) if found else None

    def column(self, role: str) -> pl.Series:
        if not self.by_role[role]:
            raise InputError(f"The columns of {self.table.name} have no {role}. Add it to `columns`.")
        return self.by_role[role][0]

    def names(self, role: str) -> pl.Series:
        return members.required(self.column(role), self.table, role)

    def untimed(self) -> Interactions:
        """One interaction for each row, in the table's order, with its attributes."""
        table, options, path = self.table, self.options, self.schema.paths
        lists, targets = self.by_role["members"], self.by_role["target"]
        whole_lines = options.separator and not (table.header or options.member_separator or table.width > 1)
        in_one_cell = len(lists) == 1 and not whole_lines
        kind = "path" if path else options.kind if self.schema.shape == "rows" else "history"
        if sent := bool(targets or self.by_role["source"]):
            lists = [members.as_lists(lists[0], table, options)] if in_one_cell else lists
            found = members.sent(self.column("source"), lists, targets, table, replace(options, kind=kind))
        elif in_one_cell:
            found = members.listed(members.split_parts(lists[0], table, options), table)
        else:
            lists = lists or [self.names("vertex")]
            found = members.listed(members.joined(lists, table), table, 1, len(lists) > 1 and not path)
        (vertices, numbers), offsets = members.merged(*found[:2], table), found[2]
        if self.schema.modes:
            second = np.ones(len(numbers), bool)
            second[offsets[:-1]] = False
            vertices, numbers = vertices.in_two_modes(numbers, second, self.schema.modes)
        edges = sent and len(numbers) == 2 * len(table)
        kind = "path" if path else "edge" if edges else "hyperedge"
        directed = sent or path if self.schema.directed is None else self.schema.directed
        return Interactions(
            vertices, numbers, offsets, kind=kind, directed=directed, attributes=self.attributes
        )

    def both_ways(self, log: Interactions) -> tuple[Interactions, np.ndarray | slice]:
        """Among directed edges, make an undirected one two. Also returns the table's row of each edge."""
        for column in self.by_role["direction"] if log.directed and log.kind == "edge" else ():
            mutual = column.cast(str).str.contains("(?i)^(undirected|mutual)").fill_null(False).to_numpy()
            if len(back := np.flatnonzero(mutual & (log.source != log.target))):
                rows = np.append(np.arange(log.rows), back)
                ends = np.append(log.source, log.target[back]), np.append(log.target, log.source[back])
                attributes = take(log.attributes, rows)
                return Interactions.from_pairs(log.vertices, *ends, attributes=attributes), rows
        return log, slice(None)

    def log(self) -> Interactions:
        """One interaction for each row. The end of a call, and the like, is an attribute."""
        time, count = self.times("time", "start", "wave"), self.counts()
        unused = [column for role in ("formed", "censored", *DURATIONS) for column in self.by_role[role]]
        self.attributes = beside([self.times("end"), *unused], self.attributes)
        log, rows = self.both_ways(self.untimed())
        return timed(log, *(None if column is None else column[rows] for column in (time, count)))

    def memberships(self) -> Interactions:
        """One membership a row. A column that varies within an interaction describes its members."""
        table, time, count, position = self.table, self.times("time"), self.counts(), self.times("position")
        vertices, numbers = members.merged(*Vertices.encode(self.names("vertex")), table)
        groups, group = Vertices.encode(self.names("interaction"))
        keys = [column.to_physical().to_numpy() for column in (time, position) if column is not None]
        order, offsets = np.lexsort((*keys, group)), offsets_of(np.bincount(group, minlength=len(groups)))
        first = order[offsets[:-1]]

        def shared(column: pl.Series) -> pl.Series:
            return column.eq_missing(column.gather(first[group]))

        if count is not None:
            table.refuse(~shared(count), count, "has the count {}, unlike the first row of its interaction.")
        whole = [column[first] for column in self.attributes if shared(column).all()]
        varying = [column for column in self.attributes if not shared(column).all()]
        if time is not None and not shared(time).all():  # The interaction is dated from its first member.
            varying.append(time.alias(self.by_role["time"][0].name))
            time = time.to_frame("time").select(pl.col("time").min().over(pl.Series(group))).to_series()
        path = self.schema.paths
        network = Interactions(
            vertices,
            numbers[order],
            offsets,
            kind="path" if path else "hyperedge",
            directed=path if self.schema.directed is None else self.schema.directed,
            attributes=beside([groups.names.alias("interaction")], pl.DataFrame(whole)),
            member_attributes=take(pl.DataFrame(varying), order),
        )
        return timed(network, *(None if column is None else column[first] for column in (time, count)))

    def history(self) -> History:
        """Waves, spells or changes."""
        table, shape, count = self.table, self.schema.shape, self.counts()
        if not (self.by_role["source"] and len(self.by_role["target"]) == 1):
            raise InputError(f"Waves and spells need one source and one target, which {table.name} lacks.")
        when, end = self.times("start", "wave", "time"), self.times("end")
        if when is None:
            raise InputError(f"The columns of {table.name} do not say when its ties form.")
        self.attributes = beside([count if shape == "spells" else None], self.attributes)
        log = self.untimed()
        loops = pl.Series(log.source == log.target)
        table.refuse(loops, self.names("source"), "ties {} to itself, as only a log can.", {"kind": "edge"})
        log, rows = self.both_ways(log)
        if shape == "changes":
            formed = cells.switches(self.by_role["formed"][0], table, DROP)
            return ties.from_changes(log, when[rows], formed[rows])
        if shape == "waves":
            present = np.arange(log.rows) if count is None else (count[rows] > 0).arg_true().to_numpy()
            return ties.from_waves(log.take(present), when[rows][present], times=when)
        for role in filter(self.by_role.__getitem__, DURATIONS):
            end = times.ends(when, self.by_role[role][0], DURATIONS[role], table, self.options)
        end = when.clear(len(when)) if end is None or not end.count() else end
        when = when if when.count() else end.clear(len(end))
        if end.dtype.is_temporal() != when.dtype.is_temporal():
            raise InputError(f"The starts and ends in {table.name} must be all numbers or all dates.")
        table.refuse(end <= when, end, "ends at {}, no later than it starts.", {"kind": "edge"})
        censored = next((cells.switches(column, table)[rows] for column in self.by_role["censored"]), None)
        return ties.from_spells(log, when[rows], end[rows], censored)
