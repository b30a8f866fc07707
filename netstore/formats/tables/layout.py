"""Where a table's data begin and end: its header, and the rows around the data that are not data."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from operator import or_

import polars as pl

from netstore.formats.options import SKIP, Options, find_column
from netstore.formats.tables import headers
from netstore.formats.tables.table import Table

Rows = Sequence[Sequence[str]]

#: How many titles and notes may stand above the header.
TITLE_ROWS = 20

_NUMBER = re.compile(r"^[-+]?[\d.,]*\d([eE][-+]?\d+)?$|\d{1,4}[-/.]\d\d?[-/.]\d|\d:\d\d")
#: A cell of a rule under the header, or of a row of units or types.
_PLACEHOLDER = re.compile(r"(?i)[-=_:+. \u2013\u2014]+|[(\[][^\d'\"]*[)\]]|str(ing)?|text|int(eger)?|float")
_TOTAL = re.compile(r"(?i)(grand |sub-?)?(totals?|sum|summe|gesamt|average|mean)\b.{0,12}|\(\d+ rows?\)")


def _trimmed(row: Sequence[str]) -> list[str]:
    return list(row[: max((i + 1 for i, cell in enumerate(row) if cell), default=0)])


def _type(cell: str) -> str:
    """What a cell looks like: a "number" or date, an email "address", a "code" with digits, or a "word"."""
    if _NUMBER.search(cell[:40]):
        return "number"
    return "address" if "@" in cell else "code" if any(map(str.isdigit, cell[:40])) else "word"


def names_roles(row: Sequence[str], options: Options) -> bool:
    """Whether a row is a header by its words alone."""
    if options.by_header:
        return all(find_column(row, name) is not None for _, name in options.by_header)
    if len(row) > 1000 or sum(_type(cell) in ("number", "address") for cell in row) > len(row) / 2:
        return False
    numbered = [headers.word(row[index])[:-1] for index in headers.numbered(row)]
    return headers.is_complete(headers.named_roles(row, {})) or not headers.NOUNS.isdisjoint(numbered)


def stands_out(first: Sequence[str], rest: Rows, used: Sequence[int]) -> bool:
    """Whether a row is a header by contrast: words that never recur, above cells of another type."""
    cells = {i: first[i] for i in used if i < len(first) and first[i]}
    unnamed = re.fullmatch(r"0,1(,[0-9]+)*|V1,V2(,V[0-9]+)*|X1,X2(,X[0-9]+)*", ",".join(cells.values()))
    data = not unnamed and any(_type(cell) in ("number", "address") for cell in cells.values())
    if data or not cells or not set(cells.values()).isdisjoint(cell for row in rest for cell in row):
        return False
    below = [{_type(row[i]) for row in rest if i < len(row) and row[i]} for i in cells]
    if unnamed and "0" in cells.values():  # As pandas heads columns with no names.
        return all(types in ({"word"}, {"address"}) for types in below)
    numbered = (unnamed or headers.numbered(first)) and rest and all(types <= {"word"} for types in below)
    coded = len(rest) >= 5 and {*map(_type, cells.values())} == {"word"} and below == [{"code"}] * len(below)
    nouns = sum(headers.word(cell) in headers.NOUNS for cell in cells.values()) >= 2
    return bool(numbered or coded or nouns or {"number"} in below or {"address"} in below)


def find_header(rows: Rows, options: Options) -> tuple[int, list[str] | None]:
    """The number of rows before the data, and the header if the last of them is one."""
    rows = [_trimmed(row) for row in rows]
    if options.header is False or not rows:
        return 0, None
    for index, row in enumerate(rows[:TITLE_ROWS]):
        if names_roles(row, options):
            above, below = ({*chain(*part)} - {""} for part in (rows[:index], rows[index + 1 :]))
            # A line of names may well hold a word such as `items` or `node1`.
            doubtful = options.lists_members or headers.numbered(row)
            if doubtful and not headers.endpoint_pairs(row) and not (above | below).isdisjoint(row):
                continue
            narrow = all(sum(map(bool, title)) < len(row) for title in rows[:index])
            if narrow or (len(row) > 1 and above.isdisjoint(below | set(row))):
                return index + 1, list(row)
    if len(rows[0]) > 2 and not rows[0][0] and {row[0] for row in rows[1:] if row} <= set(rows[0][1:]):
        return (1, list(rows[0])) if rows[1:] else (0, None)  # A matrix, labelled along its top and its side.
    titles = next((i for i, row in enumerate(rows[:TITLE_ROWS]) if len(row) != 1 or " " not in row[0]), 0)
    first, rest = rows[titles], rows[titles + 1 :]
    in_order = [] if "members" in options.in_order else options.in_order  # Members push other cells along.
    used = [i for i, role in enumerate(in_order) if role != SKIP] or range(len(first))
    numeric = (cell for role, cell in zip(in_order, first, strict=False) if role in ("time", "count", "wave"))
    if options.header or options.by_header or (rest and any(map(str.isalpha, numeric))):
        return titles + 1, list(first)
    return (titles + 1, list(first)) if stands_out(first, rest, used) else (0, None)


def commented_header(comments: list[str], separator: str, rows: Rows, options: Options) -> list[str] | None:
    """The header, where it is a comment, as in SNAP's files, NumPy's and servers' logs."""
    if options.header is False or (rows and names_roles(rows[0], options)):
        return None
    for comment in comments[:-4:-1]:
        line = re.sub(r"(?i)^[#%\s]*((fields|columns)(:\s*|\s+))?", "", comment)
        for cells in (line.split(separator), line.split()):
            fits = not rows or len(cells) in (len(rows[0]), len(_trimmed(rows[0])))
            if fits and names_roles(header := [cell.strip() for cell in cells], options):
                return header
    return None


def data_rows(table: Table, vertices: pl.Series | None = None) -> Table:
    """Leave out repeats of the header, a rule or a row of units under it, and a last row of totals."""
    if not (table.text and table.header and len(table.header) > 1 and len(table)):
        return table
    again = (table.column(0) == table.header[0]) & (table.column(1) == table.header[1])
    if again.any():
        table = table.take((~again.fill_null(False)).arg_true(), "repeated header")
    top = replace(table, cells=table.cells.head(2)).first_rows()
    if top and (_is_units(*top) if len(top) > 1 else all(map(_PLACEHOLDER.fullmatch, top[0]))):
        table = table.take(pl.int_range(1, len(table), eager=True), "units or rule")
    for row in replace(table, cells=table.cells.tail(1)).first_rows():
        words = [(index, cell) for index, cell in enumerate(row) if cell and _type(cell) != "number"]
        if len(words) == 1 and _TOTAL.fullmatch(words[0][1]):
            used = sum((table.column(index) == words[0][1]).sum() for index in range(table.width)) > 1
            used |= vertices is not None and words[0][1] in vertices
            table = table if used else table.take(pl.int_range(len(table) - 1, eager=True), "total")
    return table


def _is_units(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether the first of two rows holds only placeholders, and perhaps words above numbers."""
    marked = [not cell or bool(_PLACEHOLDER.fullmatch(cell)) for cell in first]
    pairs = zip_longest(first, second, fillvalue="")
    units = [_type(cell) == "word" and _type(below) == "number" for cell, below in pairs]
    unlike = not all(map(_PLACEHOLDER.fullmatch, filter(None, second)))
    return unlike and sum(marked) > (not all(marked)) and all(map(or_, marked, units))
