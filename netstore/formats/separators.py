"""What separates the cells of delimited text."""

import re
from itertools import islice
from typing import NamedTuple

from netstore.core.errors import InputError
from netstore.formats import roles
from netstore.formats.files import suffix_of
from netstore.formats.layout import SAMPLE_ROWS, TITLE_ROWS, names_roles
from netstore.formats.lines import SAMPLE_BYTES, Lines
from netstore.formats.options import Options

_SEPARATORS = ("\t", ";", "|", ",", " ")
#: Numbers alone, or two names and their attributes as NetworkX writes an edge list.
_SPACED_LINE = re.compile(rb"[-+\d.]+(?:[ \t]+[-+\d.,e]+)+|\S+ \S+ \{.*\}")


class _Fit(NamedTuple):
    """How well a separator suits the first rows. Earlier fields count for more."""

    gives_header: bool
    gives_columns: bool
    rows_split: float
    even: bool


def _fit(text: Lines, options: Options) -> _Fit:
    rows = [cells for _, _, cells in islice(text.records(strict=False), SAMPLE_ROWS)]
    top = next(
        (i for i, row in enumerate(rows[:TITLE_ROWS]) if len(row) > 1 and names_roles(row, options)), None
    )
    widths = [len(row) for row in rows[top:]] or [1]
    split = sum(width > 1 for width in widths) / len(widths)
    wanted = len(roles.requested(options.columns).in_order)
    return _Fit(top is not None, max(widths) >= wanted, split, len(set(widths)) == 1 and split > 0)


def find_separator(name: str, data: bytes, marks: tuple[str, ...], options: Options) -> str:
    """The separator that gives a header, or else the one that splits the most rows, and most evenly."""
    sample = data[: data.find(b"\n", SAMPLE_BYTES) + 1 or None]
    first = sample.split(b"\n", SAMPLE_ROWS)[:SAMPLE_ROWS]
    lines = [line for line in first if line.strip() and line[:1] not in b"#%"]
    usual = {".csv": ",", ".tsv": "\t"}.get(suffix_of(name))
    present = [mark for mark in _SEPARATORS if mark.encode() in sample]
    fits = {mark: _fit(Lines(name, sample, mark, marks), options) for mark in present}
    spaces = fits.pop(" ", None)
    if lines and lines[0].strip(b'"').isalpha() and names_roles([lines[0].decode()], options):
        if re.search(rb'\n"\w*[\[({]', sample):
            return ","  # One column of printed lists.
        spaces = None  # One column of members, in which a space may be part of a name.
    if not fits and sum(b"->" in line for line in lines) > len(lines) / 2:
        return ","  # Each line is one cell, whose arrows divide its members.
    best = max(
        fits, key=lambda mark: (fits[mark], mark == "\t", mark == usual and fits[mark].even), default=","
    )
    fit = fits.get(best, _Fit(False, False, 0, False))
    if best == "," and ";" in fits and _commas_are_in_cells(lines, fit, fits[";"], options):
        return ";"
    if spaces and _spaces_divide(lines, spaces, fit, best == usual or options.many_members):
        best, fit = " ", spaces
    if not (fit.gives_header or fit.even) and _slashes_divide(name, lines, best):
        return "/"
    return best if fit.rows_split else usual or ","


def _commas_are_in_cells(lines: list[bytes], commas: _Fit, semicolons: _Fit, options: Options) -> bool:
    """Whether the commas are within names such as "Lee, Ann", or are decimal marks."""
    text = b"\n".join(lines)
    if options.many_members and not (commas.gives_header or re.search(rb",\S", text)):
        return True
    return semicolons == commas and not re.search(rb",[^\s\d]", text)


def _spaces_divide(lines: list[bytes], spaces: _Fit, other: _Fit, expected: bool) -> bool:
    """Spaces are within names wherever something else divides the lines, unless that is plainly not so."""
    if not spaces.rows_split or other.gives_header:
        return False
    within = other.rows_split > 0.5 or (other.rows_split and expected and not spaces.even)
    plainly = all(_SPACED_LINE.fullmatch(line.strip()) for line in lines)
    return not within or plainly or spaces.gives_header or spaces.gives_columns > other.gives_columns


def _slashes_divide(name: str, lines: list[bytes], rival: str) -> bool:
    """Lists of names with commas or spaces in them, such as a film's cast, are often divided by slashes."""
    text = b"\n".join(lines)
    if sum(b"/" in line for line in lines) <= 0.9 * len(lines) or re.search(rb"\d/\d+/\d|://", text):
        return False
    if rival == " " and not all(b"/" in word for word in text.split()):
        raise InputError(
            f"The names in {name} may be divided by / or by spaces. Pass --separator / or space."
        )
    within_names = text.count(b", ") > 0.9 * text.count(b",")
    return rival == "," and within_names and bool(re.search(rb"\w [\w()]+/", text))
