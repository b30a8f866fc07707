"""Where a follower's lines come from, and how far it has read them."""

import glob
import hashlib
import os
import queue
import sys
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from dynamics.sources.lines import records
from netstore.core.errors import InputError
from netstore.formats.reading import NOT_DATA

#: The most that is read for one commit, unless one line is longer.
_BLOCK_BYTES = 2 << 20
_CHECKED_BYTES = 1024
#: A file that has not changed for this long is not in the middle of a quoted cell.
_QUIET_SECONDS = 2.0
_NOT_LINES = (".gz", ".bz2", ".xz", ".zip", ".zst", ".parquet")
_NOT_TEXT = (*_NOT_LINES, ".tmp", ".part", ".rejected.jsonl")


@dataclass
class Position:
    """How far one file has been read. A file is known by the bytes read, since rotation changes its name."""

    path: str
    offset: int = 0
    #: A digest of the first bytes and of the last that were read.
    check: str = hashlib.sha256().hexdigest()[:32]
    #: The file's `Sample`, once it has one.
    sample: list[str] | None = None
    key: str = field(default_factory=lambda: uuid.uuid4().hex)


def _ends(file: BinaryIO, offset: int) -> tuple[bytes, bytes]:
    """The first bytes of a file, and the last before an offset."""
    size = min(offset, _CHECKED_BYTES)
    file.seek(0)
    head = file.read(size)
    file.seek(offset - size)
    return head, file.read(size)


def _digest(head: bytes, tail: bytes) -> str:
    return hashlib.sha256(head + tail).hexdigest()[:32]


class Files:
    """A file, or the files of a folder in order of name, with those that rotation has renamed."""

    ended = False

    def __init__(self, source: Path, positions: list[Position]) -> None:
        if source.name.endswith(_NOT_LINES) and not source.is_dir():
            raise InputError(
                f"{source.name} is compressed or binary, and only plain CSV or JSON lines can be followed as "
                "they grow. To store it whole, use `netstore import`."
            )
        self._source, self._positions = source, positions
        #: The size, time and inode at which each file last had nothing more to give.
        self._exhausted: dict[str, tuple[int, int, int]] = {}
        #: The files that end in a half-written line.
        self.unfinished: set[str] = set()

    def blocks(self) -> Iterator[tuple[Position, list[bytes]]]:
        """The whole lines that have come since the last call. Pass those that are kept to `advance`."""
        for position in self._located():
            with suppress(FileNotFoundError), Path(position.path).open("rb") as file:
                status = os.fstat(file.fileno())
                quiet = time.time() - status.st_mtime > _QUIET_SECONDS
                rotated = position.path != str(self._source) and not self._source.is_dir()
                offset = -1
                while offset < position.offset:
                    file.seek(offset := position.offset)
                    data = file.read(_BLOCK_BYTES) + file.readline()
                    # Checked after the read, so that a file truncated meanwhile is not read from its middle.
                    self._ends = _ends(file, offset)
                    if _digest(*self._ends) != position.check:
                        return
                    at_end = offset + len(data) >= status.st_size
                    if lines := records(data, quiet=quiet and at_end, ended=quiet and rotated and at_end):
                        yield position, lines
                (self.unfinished.add if data else self.unfinished.discard)(position.path)
                if quiet or not data:
                    self._exhausted[position.path] = (status.st_size, status.st_mtime_ns, status.st_ino)
                if rotated and data and not quiet:
                    return  # Its last line comes before the rows of the file that replaced it.

    def advance(self, position: Position, lines: list[bytes]) -> None:
        """Move a position past the lines that `blocks` has just given."""
        (head, tail), data = self._ends, b"".join(lines)
        position.offset += len(data)
        position.check = _digest((head + data)[:_CHECKED_BYTES], (tail + data)[-_CHECKED_BYTES:])

    def _located(self) -> list[Position]:
        """The position of each file that has changed, following renamed files and starting new ones at 0."""
        in_folder = self._source.is_dir()
        rotations = f"{glob.escape(self._source.stem)}*"
        nearby = self._source.iterdir() if in_folder else self._source.parent.glob(rotations)
        stamps = {}
        for file in sorted(nearby):
            with suppress(FileNotFoundError):
                status = file.stat()
                ignored = NOT_DATA.match(file.name) or file.name.endswith(_NOT_TEXT)
                if file.is_file() and (file == self._source or not ignored):
                    stamps[str(file)] = (status.st_size, status.st_mtime_ns, status.st_ino)
        changed = [path for path in stamps if self._exhausted.get(path) != stamps[path]]
        here = {
            each.path: each
            for each in self._positions
            if each.path in stamps and (each.path not in changed or _matches(each.path, each))
        }
        rotated_at = None
        for moved in [each for each in self._positions if here.get(each.path) is not each and each.offset]:
            self.unfinished.discard(moved.path)
            if found := next((path for path in changed if path not in here and _matches(path, moved)), None):
                moved.path, here[found] = found, moved
                rotated_at = max(rotated_at or 0, stamps[found][1])
        source = str(self._source)
        for path in changed:
            # A file that was made and rotated away since the last look is newer than the one being read.
            missed = rotated_at is not None and path.startswith(source) and stamps[path][1] > rotated_at
            if path not in here and (in_folder or missed or path == source):
                here[path] = Position(path)
        self._positions = list(here.values())
        due = [here[path] for path in changed if path in here]
        return due if in_folder else sorted(due, key=lambda each: (each.path == source, stamps[each.path][1]))


def _matches(path: str, position: Position) -> bool:
    """Whether this file has the bytes that were read up to a position."""
    with suppress(FileNotFoundError), Path(path).open("rb") as file:
        return _digest(*_ends(file, position.offset)) == position.check
    return False


class StandardInput:
    """Lines from a pipe. A thread reads a little ahead, so that a quiet pipe cannot block the session."""

    def __init__(self) -> None:
        self._position, self._data = Position("standard input"), b""
        self._chunks: queue.Queue[bytes] = queue.Queue(32)
        self._arrived, self.ended = time.monotonic(), False
        self.unfinished: set[str] = set()
        threading.Thread(target=self._read, args=[sys.stdin.fileno()], daemon=True).start()

    def _read(self, descriptor: int) -> None:
        while chunk := os.read(descriptor, _BLOCK_BYTES // 32):
            self._chunks.put(chunk)
        self._chunks.put(b"")

    def blocks(self) -> Iterator[tuple[Position, list[bytes]]]:
        """As `Files.blocks`."""
        for _ in range(self._chunks.qsize()):
            chunk = self._chunks.get()
            self._data, self._arrived, self.ended = self._data + chunk, time.monotonic(), not chunk
        quiet = time.monotonic() - self._arrived > _QUIET_SECONDS
        if lines := records(self._data, quiet=quiet, ended=self.ended):
            yield self._position, lines
        self.unfinished = {self._position.path} if self._data else set()

    def advance(self, position: Position, lines: list[bytes]) -> None:
        """As `Files.advance`."""
        self._data = self._data[sum(map(len, lines)) :]
