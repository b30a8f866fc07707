"""Delimited text to a table.

Polars parses the body. The first rows, which show the layout, and any text whose quoting Polars does not
take go through the standard `csv` module. So does the search for a row's line number, for a message.
"""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice, takewhile

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.formats import limits
from netstore.formats.files import POLARS_ERRORS, File, suffix_of
from netstore.formats.options import Options, Question
from netstore.formats.tables import layout
from netstore.formats.tables.cells import ERRORS, stripped
from netstore.formats.tables.table import SAMPLE_ROWS, Table
from netstore.formats.values import unguarded

_SAMPLE_BYTES = 2**18
#: Numbers alone, or two names and their attributes as NetworkX writes an edge list.
_SPACED_LINE = re.compile(rb"[-+\d.]+(?:[ \t]+[-+\d.,e]+)+|\S+ \S+ \{.*\}")


@dataclass(frozen=True)
class _Text:
    """UTF-8 lines from the offset `start` on, what separates their cells, and what begins a comment."""

    name: str
    data: bytes
    separator: str
    marks: tuple[str, ...]
    start: int = 0
    found: dict[bytes, bool] = field(default_factory=dict, init=False)

    def holds(self, *pieces: bytes) -> bool:
        """Whether any of these is in the lines. Each is searched for once."""
        self.found.update({p: self.data.find(p, self.start) >= 0 for p in pieces if p not in self.found})
        return any(self.found[piece] for piece in pieces)

    @property
    def first_line(self) -> int:
        return self.data.count(b"\n", 0, self.start) + 1

    def parts(self) -> Iterator[np.ndarray]:
        """The bytes of the lines, about a megabyte of whole lines at a time."""
        start, data = self.start, np.frombuffer(self.data, np.uint8)
        while start < len(data):
            stop = self.data.find(b"\n", start + 2**20) + 1 or len(data)
            yield data[start:stop]
            start = stop

    def records(self, strict: bool = True) -> Iterator[tuple[int, int, list[str]]]:
        """The line number, offset and stripped cells of each row that is not blank or a comment."""
        stream, number, start = io.BytesIO(self.data), self.first_line - 1, None
        stream.seek(self.start)

        def lines() -> Iterator[str]:
            nonlocal number, start
            for raw in stream:
                number, line = number + 1, raw.decode(errors="ignore")
                if start or not line.startswith(self.marks):
                    start = start or (number, stream.tell() - len(raw))
                    yield line.replace("\t", " ").strip() + "\n" if self.separator == " " else line
            if start and strict:
                raise InputError(f"Line {start[0]:,} of {self.name} opens a quotation that is never closed.")

        csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))
        for row in csv.reader(lines(), delimiter=self.separator, skipinitialspace=True):
            cells = [cell.strip() for cell in row]
            if start and any(cells):
                yield *start, cells
            start = None


def leading_comments(file: File) -> list[str]:
    """The comment lines at the top of a file."""
    lines = (line.strip() for line in file.utf8[:_SAMPLE_BYTES].decode(errors="ignore").split("\n"))
    return list(takewhile(lambda line: line.startswith(("#", "%")), filter(None, lines)))


def read_lines(file: File) -> Table:
    """One cell for each line that is not blank."""
    lines = _split(file.utf8).str.strip_chars()
    kept = (lines != "").arg_true()
    return Table(file.name, lines[kept].to_frame(), None, text=True, line=lambda row: kept[row] + 1)


def read_table(file: File, options: Options) -> Table:
    """Find the separator, the comments, the titles and the header, and parse the rest."""
    comments = leading_comments(file) if options.comments is not False else []
    text = _text(file, comments, options)
    head = list(islice(text.records(), SAMPLE_ROWS))
    rows = [cells for _, _, cells in head]
    commented = layout.commented_header(comments, text.separator, rows, options)
    skip, header = (0, commented) if commented else layout.find_header(rows, options)
    body = replace(text, start=head[skip][1] if skip < len(head) else len(text.data))
    if header and body.data.startswith(b'"1"', body.start) and len(rows[skip]) == len(header) + 1:
        header = ["", *header]  # R's write.table gives its row names no header.
    by_line = header is None and ("members" in options.in_order or options.lists_members)
    even = not by_line and all(len(row) <= min(len(rows[skip]), limits.COLUMNS) for row in rows[skip:])
    frame = _frame(body) if even and rows[skip:] else None
    cells = _lists(body) if frame is None else frame
    table = Table(file.name, cells, header, text=True, separator=text.separator)
    skipped = {"comment": _count_comments(body, table, options) - bool(commented), "title": max(skip - 1, 0)}
    first, breaks = body.first_line, sum(np.count_nonzero(part == ord("\n")) for part in body.parts())
    if len(cells) == breaks + (not body.data.endswith(b"\n")):  # Then the text need not be kept.
        return replace(table, skipped=skipped, line=lambda row: first + row)
    return replace(table, skipped=skipped, line=lambda row: next(islice(body.records(False), row, None))[0])


def _text(file: File, comments: list[str], options: Options) -> _Text:
    """A file's text in Unicode's composed form, with its separator and its comment marks."""
    file.check_lines()
    data, separator = file.utf8, options.separator
    if not (data.isascii() or unicodedata.is_normalized("NFC", data.decode())):
        data = unicodedata.normalize("NFC", data.decode()).encode()  # An accent may follow its letter.
    if hint := re.match(rb'"?sep=([ -~\t])"?\n', data):  # Excel's own way to name the separator.
        data, separator = data[hint.end() - 1 :], separator or hint[1].decode()
    percent = "%" if any(line[0] == "%" for line in comments) else "% "
    text = _Text(file.name, data, ",", () if options.comments is False else ("#", percent))
    separator = separator or _find_separator(text, options)
    mark = re.escape(separator.encode())
    if re.match(rb'("[^"\n]*"%s)+"[^"\n]*"\n' % mark, data) and re.search(rb"NA(%s|\n|\Z)" % mark, data):
        # Where all text is quoted, as R writes it, a bare NA is a missing value.
        bare = re.compile(rb'("[^"]*")|(?<![^%s\n])NA(?![^%s\n])' % (mark, mark))
        data = bare.sub(lambda match: match[1] or b'""', data)
    return replace(text, data=data, separator=separator)


def _find_separator(text: _Text, options: Options) -> str:
    """The separator that gives a header, or else the one that splits the most rows, and most evenly."""
    sample = text.data[: text.data.find(b"\n", _SAMPLE_BYTES) + 1 or None]
    lines = [line for line in sample.split(b"\n")[:SAMPLE_ROWS] if line.strip() and line[:1] not in b"#%"]
    joined, usual = b"\n".join(lines), {".csv": ",", ".tsv": "\t"}.get(suffix_of(text.name))

    def score(mark: str) -> tuple[bool, bool, float, bool]:
        """Whether it gives a header and enough columns, the share of rows split, and whether evenly."""
        records = replace(text, data=sample, separator=mark).records(strict=False)
        rows = [cells for _, _, cells in islice(records, SAMPLE_ROWS)]
        titles = enumerate(rows[: layout.TITLE_ROWS])
        top = next((i for i, row in titles if len(row) > 1 and layout.names_roles(row, options)), None)
        widths = [len(row) for row in rows[top:]] or [1]
        split = sum(width > 1 for width in widths) / len(widths)
        return top is not None, max(widths) >= len(options.in_order), split, 1 < min(widths) == max(widths)

    scores = {mark: score(mark) for mark in "\t;|," if mark.encode() in sample}
    one_column = lines and lines[0].strip(b'"').isalpha() and layout.names_roles([lines[0].decode()], options)
    arrows = not scores and sum(b"->" in line for line in lines) > len(lines) / 2
    if arrows or (one_column and re.search(rb'\n"\w*[\[({]', sample)):
        return ","  # Each line is one cell, which lists its members.
    best = max(scores, key=lambda m: (scores[m], m == "\t", m == usual and scores[m][3]), default=",")
    headed, enough, split, even = scores.get(best, (False, False, 0, False))
    if best == "," and ";" in scores:  # The commas may be decimal marks, or be in names such as "Lee, Ann".
        in_names = options.many_members and not (headed or re.search(rb",\S", joined))
        if in_names or (scores[";"] == scores[","] and not re.search(rb",[^\s\d]", joined)):
            return ";"
    if not (headed or one_column) and b" " in sample and (spaces := score(" "))[2]:
        inside = split > 0.5 or (split and (best == usual or options.many_members) and not spaces[3])
        plainly = all(_SPACED_LINE.fullmatch(line.strip()) for line in lines)
        if not inside or plainly or spaces[0] or spaces[1] > enough:
            best, (headed, enough, split, even) = " ", spaces
    slashed = sum(b"/" in line for line in lines) > 0.9 * len(lines)
    if slashed and not (headed or even or re.search(rb"\d/\d+/\d|://", joined)):  # As in lists of a cast.
        if best == " " and not all(b"/" in word for word in joined.split()):
            question = f"The names in {text.name} may be divided by / or by spaces."
            raise Question(question, {"separator": "/"}, {"separator": "space"})
        if joined.count(b", ") > 0.9 * joined.count(b",") and re.search(rb"\w [\w()]+/", joined):
            return "/"
    return best if split else usual or ","


def _frame(text: _Text) -> pl.DataFrame | None:
    """What Polars' parser makes of the rows, with no copy of the text. None if it would misread them."""
    spaced, tabs = text.separator == " ", text.holds(b"\t")
    if (spaced and tabs and text.holds(b" ")) or (text.marks and text.holds(b"%") and text.holds(b"\n%")):
        return None
    separator = "\t" if spaced and tabs else text.separator
    try:
        frame = pl.read_csv(
            text.data,
            skip_lines=text.first_line - 1,
            has_header=False,
            infer_schema=False,
            separator=separator,
            comment_prefix="#" if text.marks and text.holds(b"#") else None,
        )
    except (*POLARS_ERRORS, OSError):  # Polars takes a leading `x^` for compression, which then fails.
        return None
    if text.holds(b'"') and any(column.str.contains('^ +"').any() for column in frame):
        return None  # Polars sees no quotation after a space.
    frame = stripped(frame) if _padded(text, separator) else frame
    if all(column.has_nulls() for column in frame):
        frame = frame.filter(pl.any_horizontal(pl.all().is_not_null()))
    if spaced and any(column.has_nulls() for column in frame):  # A run of spaces is one separator.
        return None
    return frame.select(unguarded(pl.all())) if text.holds(b"'") else frame


def _padded(text: _Text, separator: str) -> bool:
    """Whether some cell may need stripping. In most large files none does, and looking is far cheaper."""
    if not text.data.isascii() or text.holds(*{b"\t", b'"'} - {separator.encode()}):
        return True
    if separator == " " or not text.holds(b" "):
        return False
    for data in text.parts():
        spaces = np.flatnonzero(data == ord(" "))
        beside = np.append(data.take(spaces - 1, mode="clip"), data.take(spaces + 1, mode="clip"))
        if ((beside == ord(separator)) | (beside <= ord(" "))).any():
            return True
    return False


def _lists(text: _Text) -> pl.Series:
    """A list of cells for each row. Unlike `_frame`, this takes rows of any lengths and any quoting."""
    if text.holds(b'"'):
        joined = ["\0".join(cells) for _, _, cells in text.records()]
        rows = pl.Series(joined, dtype=pl.String).str.split("\0")
    else:
        body = text.data[text.start :]
        lines = _split(body)
        for mark in text.marks:
            lines = lines.filter(~lines.str.starts_with(mark)) if text.holds(mark[0].encode()) else lines
        if text.separator == " " and (text.holds(b"\t", b"  ", b" \n", b"\n ") or body != body.strip(b" ")):
            lines = lines.str.strip_chars().str.replace_all(r"[ \t]+", " ")
        rows = lines.str.split(text.separator)
    if text.holds(b"'") or _padded(text, text.separator):
        rows = rows.list.eval(unguarded(pl.element().str.strip_chars()))
    if rows.list.contains("").any():
        rows = rows.list.eval(pl.when(pl.element() != "").then(pl.element()))
        rows = rows.filter(rows.list.drop_nulls().list.len() > 0)
    return rows


def _split(data: bytes) -> pl.Series:
    """The lines of some text."""
    return pl.read_lines(b"\n" + data).to_series().slice(1)  # Polars takes a leading `x^` for compression.


def _count_comments(body: _Text, table: Table, options: Options) -> int:
    """Count the comment lines, and ask about one that may be a row that begins with a hashtag."""
    end = max(body.data.rfind(mark, 0, None if body.holds(mark) else body.start) for mark in (b"#", b"%"))
    if end < 0 or not body.marks:
        return 0
    lines = _split(body.data[: body.data.find(b"\n", end) + 1 or None])
    tagged = lines.str.contains(r"^#\w").arg_true().head(0 if options.comments else 1000)
    rows = [lines[at].split(None if body.separator == " " else body.separator) for at in tagged]
    suspects = [row[0] for row in rows] + [cell for row in rows if len(row) == table.width for cell in row]
    columns = [table.cells.explode()] if isinstance(table.cells, pl.Series) else table.cells
    used = {name for column in columns if rows for name in column.filter(column.is_in(suspects)).unique()}
    for at, row in zip(tagged, rows, strict=True):
        shaped = (len(row) == table.width or table.ragged) and not row[0].endswith((":", '"'))
        like_a_row = shaped and (at + 1 >= body.first_line or not used.isdisjoint(row))
        if like_a_row or row[0] in used or row[0] in ERRORS or "".join(row[1:2]).startswith("#"):
            question = f"Line {at + 1:,} of {body.name} begins with {row[0]!r}: it may be a row or a comment."
            raise Question(question, {"comments": False}, {"comments": True})
    return int(sum(lines.str.starts_with(mark).sum() for mark in body.marks))
