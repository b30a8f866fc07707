"""A table of vertices and their attributes, beside a network's rows."""

from dataclasses import replace

import polars as pl

from netstore.core.errors import InputError
from netstore.formats import cells, headers, layout, members, spellings
from netstore.formats.options import Options
from netstore.formats.table import Table
from netstore.networks import Vertices

#: Headers that name a table's vertices, best first.
_KEY_HEADERS = ("id", "vertex", "node", "name", "label", "key")


def vertex_table(table: Table, used: pl.Series, options: Options) -> Vertices:
    """Vertices from a table. They are named by the likely column that holds most of the names in use."""
    table = _headed(table, used) if table.text else table
    found = [table.column(index) for index in range(max(table.width, len(table.header or ()), 1))]
    words = [headers.word(column.name) for column in found]
    matches = [used.is_in(_as_names(column, used, table).implode()).sum() for column in found]
    likely = [words.index(name) for name in _KEY_HEADERS if name in words] or [0]
    key = max(likely, key=matches.__getitem__)
    if not matches[key] and len(used):
        key = matches.index(max(matches))
        if not matches[key]:
            raise InputError(
                f"No column of {table.name} holds any of the network's vertices, such as {used[0]!r}."
            )
    names = _as_names(members.required(found.pop(key), table, "name for its vertex"), used, table)
    table.refuse(~names.is_first_distinct(), names, "lists the vertex {} a second time.")
    if table.text:
        found = [cells.attribute(column, table, options) for column in found if column.count()]
    return Vertices.unchecked(names, cells.side_by_side(found))


def _as_names(column: pl.Series, used: pl.Series, table: Table) -> pl.Series:
    """A column's cells, spelled as the network's names are."""
    if column.dtype.is_nested() or column.dtype == pl.Duration:
        return used.clear()
    return spellings.as_in(used, cells.names(column, table))


def _headed(table: Table, used: pl.Series) -> Table:
    """Find the header of a table that was read without one. It is above every row that names a vertex."""
    head = replace(table, cells=table.cells.head(layout.SAMPLE_ROWS))
    rows = [[cell or "" for cell in row] for row in head.lists().to_list()] if len(table.cells) else []
    seen = pl.Series([cell for row in rows for cell in row], dtype=pl.String)
    known = set(seen.filter(spellings.as_in(used, seen).is_in(used.implode())))
    for index, row in enumerate(rows[: layout.TITLE_ROWS]):
        if known.intersection(row):
            break
        by_word = any(headers.word(cell) in (*_KEY_HEADERS, *headers.HEADERS["vertex"]) for cell in row)
        full = len(row) > 1 and len(row) == max(map(len, rows))
        by_contrast = (full or table.width == 1) and layout.stands_out(
            row, rows[index + 1 :], range(len(row))
        )
        if by_word or by_contrast or (full and _above_categories(row, rows[index + 1 :])):
            return replace(table.take(pl.int_range(index + 1, len(table.cells), eager=True)), header=row)
        if full:
            break
    return table


def _above_categories(first: list[str], rest: list[list[str]]) -> bool:
    """Whether a row is all words, and none of them is seen again in its column."""
    wordy = not any(character.isdigit() or character == "@" for cell in first for character in cell[:1])
    return wordy and not any(cell == row[i] for row in rest for i, cell in enumerate(first) if i < len(row))
