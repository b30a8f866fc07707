"""Delimited text to a table.

Polars parses the body. The first rows, which settle the layout, and any text whose quoting Polars does not
take go through the standard `csv` module. So does the search for a row's line number, for a message.
"""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import replace
from itertools import islice, takewhile

import polars as pl

from netstore.core.errors import InputError
from netstore.formats import limits, roles
from netstore.formats.cells import ERRORS
from netstore.formats.files import POLARS_ERRORS, File
from netstore.formats.layout import SAMPLE_ROWS, Layout, find_layout, names_roles, trimmed
from netstore.formats.lines import SAMPLE_BYTES, Lines
from netstore.formats.options import Options
from netstore.formats.separators import find_separator
from netstore.formats.spreadsheets import unguarded
from netstore.formats.table import Table


def leading_comments(file: File) -> list[str]:
    """The comment lines at the top of a file."""
    lines = (line.strip() for line in file.utf8[:SAMPLE_BYTES].decode(errors="ignore").split("\n"))
    return list(takewhile(lambda line: line.startswith(("#", "%")), filter(None, lines)))


def read_table(file: File, options: Options) -> Table:
    """Find the separator, the comments, the titles and the header, and parse the rest."""
    text = _text(file, options)
    head = list(islice(text.records(), SAMPLE_ROWS))
    rows = [cells for _, _, cells in head]
    named = _commented(leading_comments(file), text, rows, options)
    skip, header = Layout(0, named) if named else find_layout(rows, options)
    body = replace(text, start=head[skip][1] if skip < len(head) else len(text.data))
    if header and body.data.startswith(b'"1"', body.start) and len(rows[skip]) == len(header) + 1:
        header = ["", *header]  # R's write.table gives its row names no header.
    in_order = roles.requested(options.columns).in_order
    by_line = header is None and ("members" in in_order or (options.many_members and not options.columns))
    even = not by_line and all(len(row) <= min(len(rows[skip]), limits.COLUMNS) for row in rows[skip:])
    cells = _cells(body, even)
    if options.comments is None:
        _check_comments(text, cells)
    line = _line_finder(body, len(cells))
    return Table(file.name, cells, header, text=True, separator=text.separator, line=line)


def _text(file: File, options: Options) -> Lines:
    file.check_lines()
    data, separator = file.utf8, options.separator
    if not (data.isascii() or unicodedata.is_normalized("NFC", data.decode())):
        # An accent may be typed as part of its letter or after it.
        data = unicodedata.normalize("NFC", data.decode()).encode()
    if hint := re.match(rb'"?sep=([ -~\t])"?\n', data):  # Excel's own way to name the separator.
        data, separator = data[hint.end() - 1 :], separator or hint[1].decode()
    percent = "%" if any(line[0] == "%" for line in leading_comments(file)) else "% "
    marks = () if options.comments is False else ("#", percent)
    return Lines(file.name, data, separator or find_separator(file.name, data, marks, options), marks)


def _line_finder(text: Lines, rows: int) -> Callable[[int], int]:
    """What gives a row's line. If each line is a row, the text need be neither kept nor read again."""
    if rows == text.count():
        first = text.first_line
        return lambda row: first + row
    return lambda row: next(islice(text.records(strict=False), row, None), (0,))[0]


def read_lines(file: File) -> Table:
    """One cell for each line that is not blank."""
    lines = _split(file.utf8).str.strip_chars()
    kept = (lines != "").arg_true()
    return Table(file.name, lines[kept].to_frame(), None, text=True, line=lambda row: kept[row] + 1)


def _commented(comments: list[str], text: Lines, rows: list[list[str]], options: Options) -> list[str] | None:
    """The header, where it is the last comment, as in SNAP's files and NumPy's."""
    if not (comments and text.marks) or options.header is False:
        return None
    last = comments[-1].lstrip("#% \t")
    for cells in (last.split(text.separator), last.split()):
        header = [cell.strip() for cell in cells]
        fits = not rows or (len(header) == len(trimmed(rows[0])) and not names_roles(rows[0], options))
        if fits and names_roles(header, options):
            return header
    return None


def _cells(text: Lines, even: bool) -> pl.DataFrame | pl.Series:
    """The rows as a frame if they are a plain table, and otherwise as lists."""
    frame = _frame(text) if even and text.start < len(text.data) else None
    return _lists(text) if frame is None else frame


def _frame(text: Lines) -> pl.DataFrame | None:
    """What Polars' parser makes of the rows, with no copy of the text. None if it would misread them."""
    spaced = text.separator == " "
    if spaced and text.holds(b"\t"):
        if text.holds(b" "):
            return None
        text = replace(text, separator="\t")
    if text.marks and text.holds(b"%") and text.holds(b"\n%"):
        return None
    try:
        frame = pl.read_csv(
            text.data,
            skip_lines=text.first_line - 1,
            has_header=False,
            infer_schema=False,
            separator=text.separator,
            comment_prefix="#" if text.marks and text.holds(b"#") else None,
        )
    except POLARS_ERRORS:
        return None
    if text.holds(b'"') and any(column.str.contains('^ +"').any() for column in frame):
        return None  # Polars sees no quotation after a space.
    frame = tidy(frame, text.padded())
    if spaced and any(column.has_nulls() for column in frame):  # A run of spaces is one separator.
        return None
    return frame.select(unguarded(pl.all())) if text.holds(b"'") else frame


def _lists(text: Lines) -> pl.Series:
    if text.holds(b'"'):
        joined = ["\0".join(cells) for _, _, cells in text.records()]
        rows = pl.Series(joined, dtype=pl.String).str.split("\0")
    else:
        body = text.data[text.start :]
        lines = _split(body)
        for mark in text.marks:
            lines = lines.filter(~lines.str.starts_with(mark)) if text.holds(mark[0].encode()) else lines
        uneven = (b"\t", b"  ", b" \n", b"\n ")
        if text.separator == " " and (text.holds(*uneven) or b" " in (body[:1], body[-1:])):
            lines = lines.str.strip_chars().str.replace_all(r"[ \t]+", " ")
        rows = lines.str.split(text.separator)
    if text.holds(b"'") or text.padded():
        rows = rows.list.eval(unguarded(pl.element().str.strip_chars()))
    if rows.list.contains("").any():
        rows = rows.list.eval(pl.when(pl.element() != "").then(pl.element()))
        rows = rows.filter(rows.list.drop_nulls().list.len() > 0)
    return rows


def _split(data: bytes) -> pl.Series:
    # Polars takes text that begins with `x^` to be compressed.
    return pl.read_lines(b"\n" + data).to_series().slice(1)


def tidy(frame: pl.DataFrame, padded: bool = True, keep_blank_rows: bool = False) -> pl.DataFrame:
    """Text cells stripped, blank ones null, and blank rows gone."""
    if padded:
        stripped = (column.str.strip_chars() for column in frame)
        frame = pl.DataFrame([c.replace("", None) if (c == "").any() else c for c in stripped])
    if not keep_blank_rows and all(column.has_nulls() for column in frame):
        return frame.filter(pl.any_horizontal(pl.all().is_not_null()))
    return frame


def _check_comments(text: Lines, cells: pl.DataFrame | pl.Series) -> None:
    """Refuse to drop, as a comment, a line that begins with a name such as a hashtag."""
    if b"#" not in text.data:
        return
    separator = re.escape(text.separator.encode())
    tagged = rb"(?m)^(#\w[^%s\n]*)%s(#\w)?" % (separator, separator)
    end = text.data.find(b"\n", text.data.rfind(b"#")) + 1 or len(text.data)
    found = list(islice(re.compile(tagged).finditer(text.data, 0, end), 10_000))
    names = [match[1].decode() for match in found]
    columns = list(cells) if isinstance(cells, pl.DataFrame) else [cells.explode()]
    used = (
        {name for column in columns for name in column.filter(column.is_in(names)).unique()} if names else ()
    )
    for match, name in zip(found, names, strict=True):
        if match[2] or name in used or name in ERRORS:
            line = text.data.count(b"\n", 0, match.start()) + 1
            raise InputError(
                f"Line {line:,} of {text.name} begins with {name!r}, which may be a comment or a name. "
                "Pass --no-comments to read such lines as data, or --comments to skip them."
            )
