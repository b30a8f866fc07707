"""Importing files so that each row is stored once, however often the same files are offered.

The journal has an entry for each file, with the length and SHA-256 of its content. A file whose content
begins with that of a stored one has grown, and only its further rows are new.
"""

from __future__ import annotations

import hashlib
import logging
import re
import zipfile
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from netstore import formats
from netstore.core.errors import InputError
from netstore.core.memory import check_need
from netstore.core.progress import tracked
from netstore.core.results import Result, counted, listed
from netstore.formats.files import DAMAGE, File, named_stream, naming_errors, opened, read_up_to
from netstore.formats.options import Options
from netstore.formats.reading import source_parts
from netstore.formats.scanning.blocks import NotScannableError
from netstore.formats.scanning.scan import Span, scan_spans
from netstore.formats.sizes import estimated_need
from netstore.networks import Interactions, Network, concat
from netstore.scans import Scan
from netstore.stats.summary import Summary

_NAMED = 5
_BLOCK_BYTES = 2**22
#: Files that would take more than `LARGE_IMPORT` bytes of memory are imported `IMPORTED_ROWS` rows at a time.
LARGE_IMPORT, IMPORTED_ROWS = 6e8, 500_000


@dataclass(frozen=True)
class Imported(Result):
    """A stored network after an import.

    Attributes:
        summary: The whole network.
        added: The files that gave new rows.
        skipped: The files that were already stored.
    """

    summary: Summary
    added: list[str]
    skipped: list[str]

    def sentences(self) -> list[str]:
        lines = [f"Added {_named(self.added)}." if self.added else "Nothing was added."]
        if self.skipped:
            lines.append(f"Skipped {_named(self.skipped)}, already stored. `again=True` stores a file again.")
        return [*lines, *self.summary.sentences()]

    def to_frame(self) -> pl.DataFrame:
        return self.summary.to_frame()

    def to_dict(self) -> dict[str, Any]:
        return {**self.summary.to_dict(), "added": self.added, "skipped": self.skipped}


def _named(files: Sequence[str]) -> str:
    return listed(list(map(repr, files))) if len(files) <= _NAMED else counted(len(files), "file")


def find_files(sources: Iterable[str | Path], options: dict[str, Any]) -> list[Path]:
    """The files that `read` would join for some files, folders and globs, less a folder's empty ones."""
    paths: list[Path] = []
    for source in (Path(each).expanduser() for each in sources):
        if source.is_dir() and not any(source.iterdir()):
            continue
        found = map(Path, source_parts(source, Options.checked(options)))
        paths += [path for path in found if path == source or path.stat().st_size]
    return list(dict.fromkeys(paths))


@contextmanager
def saying_each_reading_once() -> Iterator[None]:
    """Of the many files or blocks that are read alike within a block of code, report only the first."""
    logger, reported = logging.getLogger("netstore.reading"), set()

    def is_new(record: logging.LogRecord) -> bool:
        reading = re.sub(r"[\d,]+", "", record.getMessage().partition(" as ")[2])
        new = reading not in reported
        reported.add(reading)
        return new

    logger.addFilter(is_new)
    try:
        yield
    finally:
        logger.removeFilter(is_new)


@dataclass
class NewFiles:
    """Sorts files into those that are `added` and `skipped`, given the journal's entries for earlier ones."""

    known: list[dict[str, Any]]
    options: dict[str, Any]
    again: bool = False
    added: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)

    def read(self, paths: Sequence[Path]) -> tuple[Network | Scan | None, list[tuple[str, Any]]]:
        """The rows that are not yet stored, as a scan if they are many; and their files' journal entries."""
        before, spans = len(self.known), {}
        digests = {entry["sha256"] for entry in self.known}
        for path in tracked(paths, "Checking files", len(paths)):
            length, digest, stored = self._survey(path)
            if digest in digests and not self.again:
                self.skipped.append(str(path))
                continue
            resolved = str(path.resolve())
            seen = any(entry["path"] == resolved and entry["bytes"] for entry in self.known)
            if seen and not (stored or self.again):
                raise _changed(path)
            spans[path] = (0 if self.again else stored, length)
            self.added.append(str(path))
            self.known.append({"path": resolved, "bytes": length, "sha256": digest})
            digests.add(digest)
        return self._rows(spans) if spans else None, [("file", entry) for entry in self.known[before:]]

    def _survey(self, path: Path) -> tuple[int, str, int]:
        """A file's length and digest, and the length of the longest stored file that it begins with.

        That one must end where a line does.
        """
        stored = {(entry["bytes"], entry["sha256"]) for entry in self.known}
        lengths = sorted({length for length, _ in stored if length})
        digest, position, longest, previous = hashlib.sha256(), 0, 0, b""
        for block in content_blocks(path):
            hashed = 0
            for end in lengths[bisect_left(lengths, position) : bisect_left(lengths, position + len(block))]:
                at = end - position
                if (block[at - 1 : at] if at else previous) in (b"\r", b"\n") or block[at] in b"\r\n":
                    digest.update(memoryview(block)[hashed:at])
                    hashed, longest = at, end if (end, digest.hexdigest()) in stored else longest
            digest.update(memoryview(block)[hashed:])
            position, previous = position + len(block), block[-1:]
        return position, digest.hexdigest(), longest

    def _rows(self, spans: dict[Path, Span]) -> Network | Scan:
        """The rows in a span of each file."""
        if (need := estimated_need(spans)) > LARGE_IMPORT:
            with suppress(NotScannableError):
                # The server sets the pace, so a second thread would only hold more in memory.
                return replace(scan_spans([*spans], spans, None, IMPORTED_ROWS, self.options), threads=1)
        check_need(need, "Reading these files", "Import a few of them at a time.")
        with saying_each_reading_once():
            return joined([self._new_rows(path, *spans[path]) for path in tracked([*spans], "Reading files")])

    def _new_rows(self, path: Path, stored: int, length: int) -> Network:
        """The rows in a file's first `length` bytes that are not in its first `stored` bytes."""
        network = read_up_to(path, length, partial(formats.read, **self.options))
        if not stored:
            return network
        if isinstance(network, Interactions):
            earlier = read_bytes(File.load(path).data[:stored], path.name, self.options)
            if (rest := without_rows(network, earlier)) is not None:
                return rest
        raise _changed(path)


def _changed(path: Path) -> InputError:
    return InputError(
        f"{str(path)!r} was stored before, and has changed other than by gaining rows at its end, so "
        "nothing was added. Put it back as it was, take back its append with `netstore undo`, or store "
        "all of it as new rows with `again=True`."
    )


def joined(networks: Sequence[Network]) -> Network:
    """Files' networks as one. Its provenance counts the files, since the journal lists them."""
    whole, first = concat(networks), networks[0].provenance
    if len(networks) == 1 or any(each.provenance.origin != "file" for each in networks):
        return whole
    return replace(whole, provenance=replace(first, name=f"{first.name} and {len(networks) - 1:,} more"))


def content_blocks(path: Path) -> Iterator[bytes]:
    """A file's bytes, decompressed; or for a network that is a folder, the digests of its files."""
    if path.is_dir():
        files = sorted(file for file in path.iterdir() if file.is_file())
        yield from (hashlib.sha256(file.read_bytes()).digest() for file in files)
    elif not path.is_file() or path.stat().st_size < _BLOCK_BYTES or zipfile.is_zipfile(path):
        yield File.load(path).data
    else:
        with naming_errors(str(path), "a file", *DAMAGE), path.open("rb") as raw:
            yield from iter(partial(opened(raw).read, _BLOCK_BYTES), b"")


def read_bytes(content: bytes, name: str, options: dict[str, Any]) -> Network:
    """Read some content as though it were a file of that name."""
    return formats.read(named_stream(content, name), **options)


def without_rows(whole: Interactions, part: Network) -> Interactions | None:
    """A log less the rows of its own beginning, or None if some of those are not in it.

    Logs are sorted stably by time, so among equal rows those of the beginning come first.
    """
    if not isinstance(part, Interactions) or not part.rows:
        return None if part.rows else whole
    numeric = [None if log.time is None else log.time.dtype.is_numeric() for log in (whole, part)]
    if numeric[0] != numeric[1]:
        return None
    numbered = pl.int_range(pl.len()).over("key").alias("repeat")
    keys, earlier = (_row_keys(log, whole).with_columns(numbered) for log in (whole, part))
    rest = keys.with_row_index().join(earlier, on=["key", "repeat"], how="anti")["index"].sort()
    return whole.take(rest) if len(rest) == whole.rows - part.rows else None


def _row_keys(log: Interactions, like: Interactions) -> pl.DataFrame:
    """A hash of each row's names in order, and of its time in the type that `like` has."""
    positions = (np.arange(len(log.members)) - log.offsets[log.member_rows]).astype(np.uint64)
    names = log.vertices.names.hash().to_numpy()[log.members]
    keys = np.add.reduceat(names * (2 * positions + 1), log.offsets[:-1])
    if log.time is not None and like.time is not None:
        keys ^= log.time.cast(like.time.dtype).hash(1).to_numpy()
    return pl.DataFrame({"key": keys})
