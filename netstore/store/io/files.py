"""Importing files so that each row is stored once, however often the same files are offered.

The journal has an entry for each file, with the length and SHA-256 of its content. A file whose content
begins with that of a stored one has grown, and only its further rows are new.
"""

from __future__ import annotations

import hashlib
import io
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from netstore import formats
from netstore.core.errors import InputError
from netstore.core.progress import progress
from netstore.core.results import Result, counted, listed
from netstore.formats.files import File
from netstore.formats.options import Options
from netstore.formats.reading import source_parts
from netstore.networks import Interactions, Network, concat
from netstore.stats.summary import Summary

_NAMED = 5


@dataclass(frozen=True)
class Imported(Result):
    """A stored network after an import, with the files that were `added` and those `skipped` as held."""

    summary: Summary
    added: list[str]
    skipped: list[str]

    def sentences(self) -> list[str]:
        said = [f"Added {_named(self.added)}." if self.added else "Nothing was added."]
        if self.skipped:
            said.append(f"Skipped {_named(self.skipped)}, already stored. `again=True` stores a file again.")
        return [*said, *self.summary.sentences()]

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
    logger, said = logging.getLogger("netstore.reading"), set()

    def is_new(record: logging.LogRecord) -> bool:
        reading = re.sub(r"[\d,]+", "", record.getMessage().partition(" as ")[2])
        new = reading not in said
        said.add(reading)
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

    def read(self, paths: Sequence[Path]) -> tuple[list[Network], list[tuple[str, Any]]]:
        """The new rows of each file that is not yet stored, and those files' entries for the journal."""
        digests, before, new = {entry["sha256"] for entry in self.known}, len(self.known), []
        with saying_each_reading_once(), progress("Reading files", len(paths)) as advance:
            for path in paths:
                content = _content(path)
                digest = hashlib.sha256(content).hexdigest()
                if digest in digests and not self.again:
                    self.skipped.append(str(path))
                else:
                    entry = {"path": str(path.resolve()), "bytes": len(content), "sha256": digest}
                    new.append(self._rows(path, content))
                    self.added.append(str(path))
                    self.known.append(entry)
                    digests.add(digest)
                advance(1)
        return new, [("file", entry) for entry in self.known[before:]]

    def _rows(self, path: Path, content: bytes) -> Network:
        network = formats.read(path, **self.options)
        if path.is_file() and _content(path) != content:  # It is being written to. The rest can wait.
            network = read_bytes(content, path.name, self.options)
        if self.again:
            return network
        stored, resolved = self._stored_length(content), str(path.resolve())
        if stored and isinstance(network, Interactions):
            rest = without_rows(network, read_bytes(content[:stored], path.name, self.options))
            if rest is not None:
                return rest
        elif not any(entry["path"] == resolved and entry["bytes"] for entry in self.known) and not stored:
            return network
        raise InputError(
            f"{str(path)!r} was stored before, and has changed other than by gaining rows at its end, so "
            "nothing was added. Put it back as it was, take back its append with `netstore undo`, or store "
            "all of it as new rows with `again=True`."
        )

    def _stored_length(self, content: bytes) -> int:
        """The length of the longest stored file with which some content begins, in whole lines."""
        digest, hashed, longest = hashlib.sha256(), 0, 0
        for length, stored in sorted((entry["bytes"], entry["sha256"]) for entry in self.known):
            if 0 < length < len(content) and (content[length - 1] in b"\r\n" or content[length] in b"\r\n"):
                digest.update(memoryview(content)[hashed:length])
                hashed, longest = length, length if digest.hexdigest() == stored else longest
        return longest


def joined(networks: Sequence[Network]) -> Network:
    """Files' networks as one. Its provenance counts the files, since the journal lists them."""
    whole, first = concat(networks), networks[0].provenance
    if len(networks) == 1 or any(each.provenance.origin != "file" for each in networks):
        return whole
    return replace(whole, provenance=replace(first, name=f"{first.name} and {len(networks) - 1:,} more"))


def _content(path: Path) -> bytes:
    """A file's bytes, decompressed; or for a network that is a folder, the digests of its files."""
    if not path.is_dir():
        return File.load(path).data
    files = sorted(file for file in path.iterdir() if file.is_file())
    return b"".join(hashlib.sha256(file.read_bytes()).digest() for file in files)


def read_bytes(content: bytes, name: str, options: dict[str, Any]) -> Network:
    """Read some content as though it were a file of that name."""
    stream = io.BytesIO(content)
    stream.name = name
    return formats.read(stream, **options)


def without_rows(whole: Interactions, part: Network) -> Interactions | None:
    """A log less the rows of its own beginning, or None if some of those are not in it.

    Logs are sorted stably by time, so among equal rows those of the beginning come first.
    """
    if not isinstance(part, Interactions) or not part.rows:
        return None if part.rows else whole
    if whole.time is None or part.time is None:
        timed = whole.time is None and part.time is None
    else:
        timed = whole.time.dtype.is_numeric() == part.time.dtype.is_numeric()
    if not timed:
        return None
    numbered = pl.int_range(pl.len()).over("key").alias("repeat")
    keys, held = (_row_keys(log, whole).with_columns(numbered) for log in (whole, part))
    rest = keys.with_row_index().join(held, on=["key", "repeat"], how="anti")["index"].sort()
    return whole.take(rest) if len(rest) == whole.rows - part.rows else None


def _row_keys(log: Interactions, like: Interactions) -> pl.DataFrame:
    """A hash of each row's names in order, and of its time in the type that `like` has."""
    positions = (np.arange(len(log.members)) - log.offsets[log.member_rows]).astype(np.uint64)
    keys = np.add.reduceat(
        log.vertices.names.hash().to_numpy()[log.members] * (2 * positions + 1), log.offsets[:-1]
    )
    if log.time is not None and like.time is not None:
        keys ^= log.time.cast(like.time.dtype).hash(1).to_numpy()
    return pl.DataFrame({"key": keys})
