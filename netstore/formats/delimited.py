"""Delimited text to a table.

Polars parses the body. The first rows, which settle the layout, and any text whose quoting Polars does not
take go through the standard `csv` module. So does the search for a row's line number, for a message.
"""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from typing import NamedTuple

import numpy as np
import polars as pl

from netstore.errors import InputError
from netstore.formats import limits, roles
from netstore.formats.cells import ERRORS
from netstore.formats.files import POLARS_ERRORS, File, suffix_of
from netstore.formats.layout import SAMPLE_ROWS, TITLE_ROWS, Layout, find_layout, names_roles, trimmed
from netstore.formats.options import Options
from netstore.formats.spreadsheets import unguarded
from netstore.formats.table import Table

_SEPARATORS = ("\t", ";", "|", ",", " ")
_SAMPLE_BYTES = 2**18
#: Numbers alone, or two names and their attributes as NetworkX writes an edge list.
_SPACED_LINE = re.compile(rb"[-+\d.]+(?:[ \t]+[-+\d.,e]+)+|\S+ \S+ \{.*\}")


@dataclass(frozen=True)
class _Text:
    """UTF-8 lines, the character that separates their cells, and the marks that begin a comment."""

    name: str
    data: bytes
    separator: str
    marks: tuple[str, ...]

    def records(self, strict: bool = True) -> Iterator[tuple[int, int, list[str]]]:
        """The line number, offset and stripped cells of each row that is not blank or a comment."""
        stream, number, start = io.BytesIO(self.data), 0, None

        def lines() -> Iterator[str]:
            nonlocal number, start
            for raw in stream:
                number += 1
                line = raw.decode(errors="ignore")
                if start is None:
                    if line.startswith(self.marks):
                        continue
                    start = number, stream.tell() - len(raw)
                yield line.replace("\t", " ").strip() + "\n" if self.separator == " " else line
            if start and strict:
                raise InputError(f"Line {start[0]:,} of {self.name} opens a quotation that is never closed.")

        csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))
        try:
            for row in csv.reader(lines(), delimiter=self.separator, skipinitialspace=True):
                cells = [cell.strip() for cell in row]
                if start and any(cells):
                    yield *start, cells
                start = None
        except csv.Error as error:
            raise InputError(f"Line {number:,} of {self.name} cannot be read: {error}.") from error


def leading_comments(file: File) -> list[str]:
    """The comment lines at the top of a file."""
    lines = (line.strip() for line in file.utf8[:_SAMPLE_BYTES].decode(errors="ignore").split("\n"))
    return list(takewhile(lambda line: line.startswith(("#", "%")), filter(None, lines)))


def read_table(file: File, options: Options) -> Table:
    """Find the separator, the comments, the titles and the header, and parse the rest."""
    file.check_lines()
    data, separator, comments = file.utf8, options.separator, leading_comments(file)
    if not (data.isascii() or unicodedata.is_normalized("NFC", data.decode())):
        # An accent may be typed as part of its letter or after it.
        data = unicodedata.normalize("NFC", data.decode()).encode()
    if hint := re.match(rb'"?sep=([ -~\t])"?\n', data):  # Excel's own way to name the separator.
        data, separator = data[hint.end() - 1 :], separator or hint[1].decode()
    marks: tuple[str, ...] = ("#", "%") if any(line[0] == "%" for line in comments) else ("#", "% ")
    marks = () if options.comments is False else marks
    text = _Text(file.name, data, separator or _separator(file.name, data, marks, options), marks)
    head = list(islice(text.records(), SAMPLE_ROWS))
    rows = [cells for _, _, cells in head]
    if (
        marks
        and comments
        and options.header is not False
        and (named := _commented(comments, text, rows, options))
    ):
        skip, header = Layout(0, named)
    else:
        skip, header = find_layout(rows, options)
    start = head[skip][1] if skip < len(head) else len(data)
    if header and data.startswith(b'"1"', start) and len(rows[skip]) == len(header) + 1:
        header = ["", *header]  # R's write.table gives its row names no header.
    by_line = header is None and (
        "members" in roles.requested(options.columns).in_order
        or (options.many_members and not options.columns)
    )
    even = not by_line and all(len(row) <= min(len(rows[skip]), limits.COLUMNS) for row in rows[skip:])
    cells = _cells(text, start, even)
    if options.comments is None:
        _check_comments(text, cells)

    def line(row: int) -> int:
        return next(islice(text.records(strict=False), skip + row, None), (0,))[0]

    return Table(file.name, cells, header, text=True, separator=text.separator, line=line)


def _commented(comments: list[str], text: _Text, rows: list[list[str]], options: Options) -> list[str] | None:
    """The header, where it is the last comment, as in SNAP's files and NumPy's."""
    last = comments[-1].lstrip("#% \t")
    for cells in (last.split(text.separator), last.split()):
        header = [cell.strip() for cell in cells]
        fits = not rows or (len(header) == len(trimmed(rows[0])) and not names_roles(rows[0], options))
        if fits and names_roles(header, options):
            return header
    return None


class _Fit(NamedTuple):
    """How well a separator suits the first rows. Earlier fields count for more."""

    gives_header: bool
    gives_columns: bool
    rows_split: float
    even: bool


def _fit(text: _Text, options: Options) -> _Fit:
    rows = [cells for _, _, cells in islice(text.records(strict=False), SAMPLE_ROWS)]
    top = next(
        (i for i, row in enumerate(rows[:TITLE_ROWS]) if len(row) > 1 and names_roles(row, options)), None
    )
    widths = [len(row) for row in rows[top:]] or [1]
    split = sum(width > 1 for width in widths) / len(widths)
    wanted = len(roles.requested(options.columns).in_order)
    return _Fit(top is not None, max(widths) >= wanted, split, len(set(widths)) == 1 and split > 0)


def _separator(name: str, data: bytes, marks: tuple[str, ...], options: Options) -> str:
    """The separator that gives a header, or else the one that splits the most rows, and most evenly."""
    sample = data[: data.find(b"\n", _SAMPLE_BYTES) + 1 or None]
    lines = [
        line
        for line in sample.split(b"\n", SAMPLE_ROWS)[:SAMPLE_ROWS]
        if line.strip() and line[:1] not in b"#%"
    ]
    sample_text = b"\n".join(lines)
    usual = {".csv": ",", ".tsv": "\t"}.get(suffix_of(name))
    present = [mark for mark in _SEPARATORS if mark.encode() in sample]
    fits = {mark: _fit(_Text(name, sample, mark, marks), options) for mark in present}
    spaces = fits.pop(" ", None)
    if lines and lines[0].strip(b'"').isalpha() and names_roles([lines[0].decode()], options):
        if b'\n"[' in sample:
            return ","  # One column of written lists.
        spaces = None  # One column of members, in which a space may be part of a name.
    if not fits and sum(b"->" in line for line in lines) > len(lines) / 2:
        return ","  # Each line is one cell, whose arrows divide its members.
    best = max(
        fits, key=lambda mark: (fits[mark], mark == "\t", mark == usual and fits[mark].even), default=","
    )
    fit = fits.get(best, _Fit(False, False, 0, False))
    bylines = (
        options.many_members and ";" in fits and not (fit.gives_header or re.search(rb",\S", sample_text))
    )
    if best == "," and (bylines or (fits.get(";") == fit and not re.search(rb",[^\s\d]", sample_text))):
        return ";"  # The commas are decimal marks, or are within names such as "Lee, Ann".
    if spaces and spaces.rows_split and not fit.gives_header:
        # Spaces are within names wherever something else divides the lines, unless that is plainly not so.
        within = fit.rows_split > 0.5 or (
            fit.rows_split and (best == usual or options.many_members) and not spaces.even
        )
        plainly = all(_SPACED_LINE.fullmatch(line.strip()) for line in lines)
        if not within or plainly or spaces.gives_header or spaces.gives_columns > fit.gives_columns:
            best, fit = " ", spaces
    # Lists of names that have commas or spaces in them, such as a film's cast, are often divided by slashes.
    slashed = sum(b"/" in line for line in lines) > 0.9 * len(lines) and not re.search(
        rb"\d/\d+/\d|://", sample_text
    )
    if slashed and not (fit.gives_header or fit.even):
        if (
            best == ","
            and sample.count(b", ") > 0.9 * sample.count(b",")
            and re.search(rb"\w [\w()]+/", sample)
        ):
            return "/"
        if best == " " and not all(b"/" in word for word in sample_text.split()):
            raise InputError(
                f"The names in {name} may be divided by / or by spaces. Pass --separator / or space."
            )
    return best if fit.rows_split else usual or ","


def _cells(text: _Text, start: int, even: bool) -> pl.DataFrame | pl.Series:
    """The rows from an offset on. The text is copied only if they are not a plain table."""
    data, spaced = text.data, text.separator == " "

    def holds(*marks: bytes) -> bool:
        # Most large files have no padding, quotation or comments, and a byte search is cheaper than a pass.
        return any(data.find(mark, start) >= 0 for mark in marks)

    padded = not data.isascii() or holds(*{b"\t", b'"'} - {text.separator.encode()})
    padded = padded or (not spaced and holds(b" ") and _space_at_an_edge(text))
    quoted, guarded = holds(b'"'), holds(b"'")
    loose = (quoted and (spaced or holds(b' "'))) or (spaced and holds(b"\t"))
    if even and start < len(data) and not loose and not (text.marks and holds(b"%") and holds(b"\n%")):
        with suppress(*POLARS_ERRORS):
            frame = pl.read_csv(
                data,
                skip_lines=data.count(b"\n", 0, start),
                has_header=False,
                infer_schema=False,
                separator=text.separator,
                comment_prefix="#" if text.marks and holds(b"#") else None,
            )
            frame = tidy(frame, padded)
            if not (spaced and any(column.has_nulls() for column in frame)):
                return frame.select(unguarded(pl.all())) if guarded else frame
    body = data[start:]
    if quoted:
        records = replace(text, data=body).records()
        rows = pl.Series(["\0".join(cells) for _, _, cells in records], dtype=pl.String).str.split("\0")
    else:
        lines = lines_of(body)
        for mark in text.marks:
            lines = lines.filter(~lines.str.starts_with(mark)) if holds(mark[0].encode()) else lines
        if spaced and (holds(b"\t", b"  ", b" \n", b"\n ") or b" " in (body[:1], body[-1:])):
            lines = lines.str.strip_chars().str.replace_all(r"[ \t]+", " ")
        rows = lines.str.split(text.separator)
    if padded or guarded:
        cell = pl.element().str.strip_chars()
        rows = rows.list.eval(unguarded(cell) if guarded else cell)
    if rows.list.contains("").any():
        rows = rows.list.eval(pl.when(pl.element() != "").then(pl.element()))
        rows = rows.filter(rows.list.drop_nulls().list.len() > 0)
    return rows


def _space_at_an_edge(text: _Text) -> bool:
    """Whether a space begins or ends some cell. Looking costs a third as much as stripping."""
    data = np.frombuffer(text.data, np.uint8)
    spaces = np.flatnonzero(data == ord(" "))
    beside = (data.take(spaces + step, mode="clip") for step in (-1, 1))
    return any(((near == ord(text.separator)) | (near <= ord(" "))).any() for near in beside)


def lines_of(data: bytes) -> pl.Series:
    """Each line of some text."""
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


def _check_comments(text: _Text, cells: pl.DataFrame | pl.Series) -> None:
    """Refuse to drop, as a comment, a line that begins with a name such as a hashtag."""
    if b"#" not in text.data:
        return
    separator = re.escape(text.separator.encode())
    tagged = rb"(?m)^(#\w[^%s\n]*)%s(#\w)?" % (separator, separator)
    found = list(islice(re.finditer(tagged, text.data), 10_000))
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
