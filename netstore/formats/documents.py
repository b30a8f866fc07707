"""JSON and XML, parsed within limits, and attribute tables from their loose records."""

import gc
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.core.results import plain
from netstore.formats import limits
from netstore.formats.files import POLARS_ERRORS, File, naming_errors
from netstore.formats.tables.table import Table, literal

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_DECODER = json.JSONDecoder()
_MEMBER = re.compile(r'\s*([{,])\s*("(?:[^"\\]|\\.)*+")\s*:\s*', re.ASCII)
_BETWEEN_OBJECTS = re.compile(r"\}[ \t\r\n]*,[ \t\r\n]*\{")
_PART_LENGTH = 2**18


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause garbage collection. A document has no cycles, and searching for them costs more than parsing."""
    running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if running:
            gc.enable()


def check_depth(file: File) -> None:
    """Refuse JSON that is nested past the limit, without parsing it."""
    data = file.utf8.replace(b"\\\\", b"").replace(b'\\"', b"") if b"\\" in file.utf8 else file.utf8
    marks = np.frombuffer(data.translate(None, _NOT_STRUCTURE).replace(b'""', b""), np.uint8)
    marks = marks[~np.logical_xor.accumulate(marks == ord('"'))]
    steps = ((marks | 32) == ord("{")).astype(np.int8) - ((marks | 32) == ord("}"))
    if np.cumsum(steps, dtype=np.int32).max(initial=0) > limits.JSON_DEPTH:
        raise InputError(f"{file.name} is nested more deeply than the limit of {limits.JSON_DEPTH} levels.")


def parse_json(text: bytes, name: str, first_line: int = 1) -> Any:
    """One JSON value."""
    try:
        return _mended(json.loads(decoded := text.decode()), decoded)
    except json.JSONDecodeError as error:
        place = f"Line {first_line + error.lineno - 1:,} of {name}"
        raise InputError(f"{place} is not JSON, at column {error.colno}: {error.msg}.") from None
    except ValueError as error:
        raise InputError(f"{name} holds a number with too many digits.") from error


def _mended(value: Any, text: str) -> Any:
    """The value of some text without any half of a surrogate pair, as in a post that was cut short."""
    if "\\" in text and re.search(r"\\u[dD]", text):
        return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    return value


def parse_in_parts(file: File, lists: Mapping[str, Callable[[], Any]]) -> dict[str, Any] | None:
    """A JSON object whose long lists are never held whole, or None if the text is no such object.

    A list under a key of `lists` becomes what that makes, whose `extend` is given its entries in parts.
    """
    text, document, at, mark = file.utf8.decode(), dict[str, Any](), 0, "{"
    with suppress(ValueError):
        while (member := _MEMBER.match(text, at)) and member[1] == mark:
            key, at, mark = _mended(json.loads(member[2]), member[2]), member.end(), ","
            if key in lists and text.startswith("[", at):
                document[key] = lists[key]()
                at = _read_list(text, at + 1, document[key].extend)
            else:
                value, end = _DECODER.raw_decode(text, at)
                document[key], at = _mended(value, text[at:end]), end
        if document and text[at:].strip(" \t\r\n") == "}":
            return document
    return None


def _read_list(text: str, at: int, take: Callable[[list[Any]], None]) -> int:
    """Hand on the entries of a list from `at`, and return where it ends.

    The text is cut between two objects. A cut that is inside an entry leaves no valid list, and moves on.
    """
    length = _PART_LENGTH
    while True:
        cut = _BETWEEN_OBJECTS.search(text, at + length)
        part = f"[{text[at : cut.start() + 1]}]" if cut else f"[{text[at:]}"
        try:
            entries, end = _DECODER.raw_decode(part)
        except json.JSONDecodeError:
            if not cut:
                raise
            length *= 2
            continue
        take(_mended(entries, part))
        if not cut or end < len(part):
            return at + end - 1
        at, length = cut.end() - 1, _PART_LENGTH


def json_values(file: File) -> list[Any]:
    """The value on each line, or the entries of one JSON list."""
    check_depth(file)
    if not is_json_lines(file):
        value = parse_json(file.utf8, file.name) if file.utf8.strip() else []
        return value if isinstance(value, list) else [value]
    lines = enumerate(file.utf8.split(b"\n"), 1)
    return [parse_json(line, file.name, number) for number, line in lines if line.strip()]


def is_json_lines(file: File) -> bool:
    """Whether the first line is a whole object or list, and another follows it."""
    first, _, rest = file.utf8[: limits.LINE_BYTES // 16].lstrip().partition(b"\n")
    return first[:1] + first.rstrip()[-1:] in (b"{}", b"[]") and rest.lstrip()[:1] == first[:1]


def json_table(file: File) -> Table:
    """Rows from JSON: objects with a key for each column, or lists of members."""
    file.check_lines()
    if is_json_lines(file) and file.utf8.lstrip().startswith(b"{"):
        check_depth(file)
        # Polars gives no line for a fault, so the standard parser has the last word.
        with suppress(*POLARS_ERRORS):
            frame = _flat_lines(file.utf8)
            frame = pl.read_ndjson(file.utf8, infer_schema_length=None) if frame is None else frame
            rounded = any(column.dtype.is_float() and (column.abs() >= 2**53).any() for column in frame)
            if not rounded and all(_storable(dtype) for dtype in frame.dtypes):
                return Table.of(frame, file.name)
    return records_table(json_values(file), file.name)


def _flat_lines(data: bytes) -> pl.DataFrame | None:
    """JSON lines with the keys and types of the first few. Finding those from all lines takes thrice as long.

    Polars refuses a value of another type, but drops a key that is new, so the keys are counted. It also
    drops the items of a list that was empty at first.
    """
    if re.search(rb'"\s+:|[:\[]\s*\{', data[: 2**16]):  # The count would miss keys, or take in inner ones.
        return None
    with suppress(*POLARS_ERRORS):
        frame = pl.read_ndjson(data)
        values = sum(column.count() for column in frame)
        if values < frame.height * frame.width:
            values += data.count(b'":null') + data.count(b'": null')
        if values == data.count(b'":') and "List(Null)" not in str(frame.dtypes):
            return frame
    return None


def records_table(values: Sequence[Any], name: str) -> Table:
    """Rows from Python's mappings, or from its lists of members."""
    if all(isinstance(value, list | tuple | set | frozenset) for value in values):
        lists = [[None if item is None else text_of(item) for item in value] for value in values]
        return Table(name, pl.Series(lists, dtype=pl.List(pl.String)), None)
    for row, value in enumerate(values):
        if not isinstance(value, Mapping):
            shown = str(value)[:40]
            raise InputError(f"Row {row + 1:,} of {name} is {shown!r}, not an object with named values.")
    return Table.of(frame_of(values), name)


def text_of(name: Any) -> str:
    """A vertex's name. A whole number is spelled alike whatever its type."""
    return str(int(name)) if isinstance(name, float) and name.is_integer() else str(name)


def _storable(dtype: pl.DataType) -> bool:
    return not any(word in str(dtype) for word in ("Object", "Struct({})", "Int128"))


def column_of(name: str, values: list[Any]) -> pl.Series:
    """A column of one type if that holds the values exactly, and otherwise of their text or JSON."""
    types = set(map(type, values)) - {type(None)}
    if any(issubclass(type_, np.generic) for type_ in types):
        return column_of(name, [plain(value) if isinstance(value, np.generic) else value for value in values])
    if len(types) == 1 or types == {int, float}:
        with suppress(TypeError, ValueError, OverflowError, *POLARS_ERRORS):
            column = pl.Series(name, values, pl.Float64 if float in types else None)
            loose = len(types) > 1 or column.dtype.is_nested()
            if _storable(column.dtype) and not (loose and column.to_list() != values):
                return column
    texts = [value if isinstance(value, str | None) else json.dumps(plain(value)) for value in values]
    return pl.Series(name, texts, pl.String)


def frame_of(records: Sequence[Mapping[Any, Any]]) -> pl.DataFrame:
    """A column for each key that any record has."""
    keys = dict.fromkeys(chain.from_iterable(records))
    limits.check_keys(len(keys))
    return frame_of_columns((key, [record.get(key) for record in records]) for key in keys)


def frame_of_columns(columns: Iterable[tuple[Any, list[Any]]]) -> pl.DataFrame:
    """A frame from pairs of a name and a list of loosely typed values."""
    return pl.DataFrame({literal(str(name)): column_of("", values) for name, values in columns})


def parse_xml(file: File) -> "Element":
    """An XML document's root. Entities are refused, so nothing is fetched or expanded."""
    from defusedxml import DefusedXmlException, ElementTree

    with naming_errors(file.name, "XML", ElementTree.ParseError, ValueError, LookupError):
        try:
            return ElementTree.fromstring(file.utf8.decode() if file.encoding else file.data)
        except DefusedXmlException:
            fault = "declares XML entities, which are never read. Remove its DOCTYPE."
            raise InputError(f"{file.name} {fault}") from None
