"""A table's columns, gathered by role."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import reduce
from operator import and_, or_

import polars as pl

from netstore.formats import cells, headers, members, name_lists, roles
from netstore.formats.options import Options
from netstore.formats.table import Table, inner, literal
from netstore.formats.times import times

_LONG_ROW = (
    "has more cells than the header, from {} on. Put a name that holds the separator in quotation marks. If "
    "every row begins with its number, give the roles in order, as in --columns _,source,target."
)


@dataclass(frozen=True)
class RoleColumns:
    """A table's columns by role, and the rest as attributes. `dropped` counts incomplete rows left out."""

    table: Table
    options: Options
    by_role: dict[str, list[pl.Series]]
    attributes: pl.DataFrame
    dropped: int

    def __contains__(self, role: str) -> bool:
        return role in self.by_role

    def __getitem__(self, role: str) -> pl.Series:
        return self.by_role[role][0]

    def names(self, role: str) -> pl.Series:
        """A column of names with no blanks."""
        return members.required(self[role], self.table, role)

    def times(self, role: str) -> pl.Series | None:
        """The times in a role's column, or in its columns together, such as a date and a time of day."""
        if role not in self:
            return None
        parts = self.by_role[role]
        return times(
            parts[0] if len(parts) == 1 else _joined_time(parts, self.table), self.table, self.options, role
        )

    def counts(self) -> pl.Series | None:
        """The counts, if a column has that role."""
        return cells.counts(self["count"], self.table, self.options) if "count" in self else None


def _joined_time(columns: list[pl.Series], table: Table) -> pl.Series:
    parts = [cells.names(column, table) for column in columns]
    words = {headers.word(part.name): part for part in parts}
    if {"year", "month"} <= words.keys():
        calendar = [words.pop(name) for name in headers.CALENDAR if name in words]
        parts = [pl.select(pl.concat_str(calendar, separator="-")).to_series(), *words.values()]
    day, *clock = sorted(parts, key=lambda part: bool(part.str.contains(r"^\d+:").any()))
    day = day.str.replace(r" 00:00:00(\.0+)?$", "")  # A workbook gives a date its midnight.
    return pl.select(pl.concat_str(day, *clock, separator=" ")).to_series()


def gather(table: Table, options: Options) -> RoleColumns:
    """Give each column its role."""
    whole = _data_rows(table)
    assigned = roles.assign(whole, options)
    table = _complete_rows(whole, assigned) if options.drop_incomplete else whole
    by_role, kept = defaultdict(list), []
    for role, column in zip(assigned, _columns(table, assigned, options), strict=True):
        name = literal(role.removeprefix(roles.KEEP))
        if not role.startswith(roles.KEEP):
            by_role[role].append(column)
        elif not table.text:
            kept.append(column.alias(name))
        elif name or column.count():
            kept.append(cells.attribute(column, table, options).alias(name or column.name))
    if "interaction" in by_role and "vertex" not in by_role and by_role.keys() & {"members", "source"}:
        kept.append(by_role.pop("interaction")[0].alias("interaction"))
    dropped = len(whole.cells) - len(table.cells)
    return RoleColumns(table, options, dict(by_role), cells.side_by_side(kept), dropped)


def _columns(table: Table, assigned: list[str], options: Options) -> list[pl.Series]:
    """A column for each role."""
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
    return found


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


def _data_rows(table: Table) -> Table:
    """Joined files repeat their header, and Markdown and SQL clients rule a line under it."""
    if not (table.text and table.header and len(table.header) > 1):
        return table
    other = ((table.column(0) == table.header[0]) & (table.column(1) == table.header[1])).fill_null(False)
    first = replace(table, cells=table.cells.head(1)).lists().explode().drop_nulls()
    if len(first) and first.str.contains("^:?--[-+ ]*:?$").all():
        other = other.scatter(0, True)
    return table.take((~other).arg_true()) if other.any() else table
