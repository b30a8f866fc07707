"""Blocks of a text file with one row to a line, which may be compressed."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, Any

from netstore.core.errors import InputError
from netstore.formats import documents, limits, manifest, rows
from netstore.formats.account import note_reading
from netstore.formats.detection import detect
from netstore.formats.files import DAMAGE, File, naming_errors, opened
from netstore.formats.options import Options
from netstore.formats.reading import DELIMITED, READERS, imported
from netstore.formats.scanning.blocks import BlockReader, NotScannableError, renumbering_errors, restored_log
from netstore.formats.tables import members
from netstore.formats.tables.table import Table
from netstore.networks import Interactions, Vertices
from netstore.scans import Block

Build = Callable[[bytes, bool], Interactions]

#: The sample is the start of the file, and `_STRETCHES` short stretches that are spread over the rest.
_START_BYTES, _STRETCHES, _STRETCH_BYTES = 2**18, 32, 2**13
#: A quotation that is still open after this many more lines is taken to be a stray mark.
_QUOTED_LINES = 1000


@dataclass(frozen=True)
class TextFile:
    """A text file that is cut at line ends.

    Attributes:
        build: Makes the log of some lines, given whether they are the first of the file.
        head: The line that is put above each block but the first.
        line_bytes: The mean length of a line.
        start, stop: The part of the decompressed text to read.
    """

    path: Path
    build: Build
    head: bytes
    line_bytes: float
    start: int = 0
    stop: int | None = None

    @classmethod
    def open(
        cls, path: Path, options: Options, record: manifest.Manifest | None
    ) -> tuple[TextFile, Interactions]:
        """The file, and the log in a sample of its lines. `record` is its manifest, if netstore wrote it."""
        name = str(path)
        with path.open("rb") as raw, naming_errors(name, "text", *DAMAGE):
            stream = opened(raw)
            start = _whole_rows(stream, _START_BYTES, name)
            spread = _stretches(stream, path.stat().st_size) if stream is raw else b""
        if b"\0" in start or b"\n" not in start:
            raise NotScannableError.of(name, "it is not lines of text in an encoding like UTF-8")
        if record:
            head = b"" if record["format"] == "jsonl" else start[: start.index(b"\n") + 1]
            build: Build = partial(_restored_lines, record, name, options)
            note_reading(log := build(start, True), format=record["format"], shape="netstore")
        elif not options.columns and rows.sidecar(path).is_file():
            raise NotScannableError.of(name, f"it has changed since {rows.sidecar(path).name} described it")
        else:
            build, head, log = _from_sample(File(name, start, options.encoding), spread, options)
        return cls(path.resolve(), build, head, len(start) / start.count(b"\n")), log

    def blocks(self, block_rows: int, share: float) -> Iterator[Block]:
        """Runs of whole lines, which together have some share of the whole log."""
        size, lines, offset, done = self.path.stat().st_size, 0, 0, 0
        length = int(block_rows * min(self.line_bytes, 16))
        with self.path.open("rb") as raw, naming_errors(str(self.path), "text", *DAMAGE):
            stream = opened(raw)
            while offset < self.start and (passed := stream.read(min(length, self.start - offset))):
                offset, lines = offset + len(passed), lines + passed.count(b"\n")
            while data := _whole_rows(stream, length, str(self.path))[: self.stop and self.stop - offset]:
                # A cluster's worker fetches plain text itself. Compressed text can only be read in order.
                place = (offset, len(data)) if stream is raw else data
                if not data.isspace():
                    yield Block(partial(self._read, place, lines), share * (raw.tell() - done) / size)
                offset, lines, done = offset + len(data), lines + data.count(b"\n"), raw.tell()

    def _read(self, place: tuple[int, int] | bytes, lines: int, conditions: Sequence[Any]) -> Interactions:
        """Read a block, given as its text or as its offset and length, with `lines` lines before it."""
        if not isinstance(place, bytes):
            with self.path.open("rb") as file:
                file.seek(place[0])
                place = file.read(place[1])
        head = self.head if lines else b""
        with renumbering_errors(str(self.path), lines - bool(head)):
            return self.build(head + place, not lines)


def _whole_rows(stream: IO[bytes], length: int, name: str) -> bytes:
    """About `length` bytes, up to a line end that is not inside a quotation."""
    parts = [stream.read(length), stream.readline(limits.LINE_BYTES)]
    if len(parts[-1]) == limits.LINE_BYTES:
        raise limits.line_too_long(f"A line of {name}")
    quotes = sum(part.count(b'"') for part in parts if b'"' in part)
    while quotes % 2 and parts[-1] and len(parts) < _QUOTED_LINES:
        parts.append(stream.readline(limits.LINE_BYTES))
        quotes += parts[-1].count(b'"')
    return b"".join(parts)


def _stretches(stream: IO[bytes], size: int) -> bytes:
    """Whole lines from places spread over the rest of a file, away from any cell that spans lines."""
    found, first = [], stream.tell()
    for offset in range(first, size, max((size - first) // _STRETCHES, _STRETCH_BYTES)):
        stream.seek(offset)
        lines = stream.read(_STRETCH_BYTES).split(b"\n")[1:-1]
        found += [] if any(line.count(b'"') % 2 for line in lines) else lines
    return b"".join(line + b"\n" for line in found)


def _from_sample(start: File, spread: bytes, options: Options) -> tuple[Build, bytes, Interactions]:
    """The `build` and `head` of a `TextFile` that another program wrote, and the log in its sample."""
    format = options.format or detect(start)
    if format not in (*DELIMITED, "konect") and not documents.is_json_lines(start):
        raise NotScannableError.of(start.name, f"it is {format}, not a table with one row to a line")
    parse = imported(READERS[format])
    if not isinstance(table := parse(start.as_text(), options), Table):
        raise NotScannableError.of(start.name, "it is not a table with one row to a line")
    try:
        sample = parse(replace(start, data=start.data + spread).as_text(), options)
        reader, log = BlockReader.from_sample(sample, options)
    except InputError:  # From the start alone, an error names the right line.
        reader, log = BlockReader.from_sample(table, options)
    note_reading(log, format=format)
    above = start.data.split(b"\n")[: table.line(0) - 1] if table.line and table.header and len(table) else []
    head = next((line + b"\n" for line in reversed(above) if line.strip(b" \t\r,;")), b"")
    head = b"" if head.startswith((b"#", b"%")) else head
    later = options
    if table.separator:
        later = replace(reader.options, separator=table.separator, header=bool(head))
    parsers = partial(parse, options=options), partial(parse, options=later)
    return partial(_parsed_lines, reader, parsers, start.name), head, log


def _restored_lines(record: manifest.Manifest, name: str, options: Options, data: bytes, first: bool) -> Any:
    return restored_log(record, options, name, rows.decode(data, record))


def _parsed_lines(reader: BlockReader, parsers: tuple, name: str, data: bytes, first: bool) -> Interactions:
    """The log in some lines. There is one parser for a file's first block, and one for the later ones.

    Addresses are put in lower case, since blocks may spell one differently.
    """
    table = parsers[0 if first else 1](File(name, data, reader.options.encoding).as_text())
    log = reader.read(replace(table, header=reader.header) if table.separator else table)
    if not table.text or (names := members.canonical(log.vertices.names)).equals(log.vertices.names):
        return log
    return replace(log, vertices=Vertices.unchecked(names, log.vertices.attributes))
