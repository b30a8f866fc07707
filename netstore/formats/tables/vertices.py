"""A table of vertices and their attributes, beside a network's rows."""

from dataclasses import replace

import polars as pl

from netstore.core.errors import InputError
from netstore.formats.options import Options
from netstore.formats.tables import cells, headers, layout, members
from netstore.formats.tables.table import Table
from netstore.networks import Vertices
from netstore.networks.vertices import MODE

#: Headers that name a table's vertices, best first.
_KEY_HEADERS = ("id", "vertex", "node", "name", "label", "key")


def vertex_table(table: Table, own: Vertices, options: Options) -> tuple[Vertices, Table]:
    """Read vertices, named by the likely column that holds most of a network's `own`. Also give the rows."""
    prefixes = [f"{mode} " for mode in own.modes or () if own.names.str.starts_with(f"{mode} ").any()]
    used = own.names
    if table.text:
        ids = pl.concat([used, *(used.str.strip_prefix(prefix) for prefix in prefixes)])
        table = layout.data_rows(_headed(table, ids), ids)
    if (names := options.vertex_columns) is not None:
        names = [name.strip() for name in (names.split(",") if isinstance(names, str) else names)]
        if len(names) != table.width or len({*names} - {""}) < len(names):
            raise InputError(
                f"`vertex_columns` is {','.join(names)!r}; give a different name to each of the "
                f"{table.width} columns of {table.name}."
            )
        table = replace(table, header=names)
    found = [table.column(index) for index in range(max(table.width, len(table.header or ()), 1))]
    words = [headers.word(column.name) for column in found]
    spelled = [members.as_in(used, cells.shown(column, keep_blanks=True)) for column in found]
    for index, text in enumerate(words):  # In a two-mode network, the header says whose ids these are.
        spelled[index] = f"{text} " + spelled[index] if f"{text} " in prefixes else spelled[index]
    matches = [used.is_in(column.implode()).sum() for column in spelled]
    key = max([words.index(name) for name in _KEY_HEADERS if name in words] or [0], key=matches.__getitem__)
    key = key if matches[key] else matches.index(max(matches))
    if not matches[key] and len(used):
        advice = f" Head its ids with their mode: {' or '.join(own.modes or ())}." * bool(prefixes)
        raise InputError(f"No column of {table.name} holds any vertex, such as {used[0]!r}.{advice}")
    members.required(found.pop(key), table, "name for its vertex")
    table.refuse(~spelled[key].is_first_distinct(), spelled[key], "lists the vertex {} a second time.")
    if table.text:
        found = [cells.attribute(column, table, options) for column in found if column.count()]
    if words[key] in (own.modes or ()):
        found.append(pl.repeat(words[key], len(table), eager=True).alias(MODE))
    return Vertices.unchecked(spelled[key], cells.side_by_side(found)), table


def _headed(table: Table, used: pl.Series) -> Table:
    """Find the header of a table that was read without one. It is above every row that names a vertex."""
    rows = table.first_rows()
    seen = pl.Series([cell for row in rows for cell in row], dtype=pl.String)
    known = set(seen.filter(members.as_in(used, seen).is_in(used.implode())))
    top = next((i for i, row in enumerate(rows[: layout.TITLE_ROWS]) if known & {*row}), layout.TITLE_ROWS)
    keys = {*_KEY_HEADERS, *headers.HEADERS["vertex"]}
    found = [i for i, row in enumerate(rows[:top]) if keys & {*map(headers.word, row)}]
    for index in [i for i, row in enumerate(rows[:top]) if len(row) == max(map(len, rows))][:1]:
        first, rest = rows[index], rows[index + 1 :]
        words = len(first) > 1 and not any(cell[:1].isdigit() or cell[:1] == "@" for cell in first)
        recurs = any(cell == other for row in rest for cell, other in zip(first, row, strict=False))
        found += [index] * ((words and not recurs) or layout.stands_out(first, rest, range(len(first))))
    if not found:
        return table
    return replace(table.take(pl.int_range(found[0] + 1, len(table), eager=True)), header=rows[found[0]])
