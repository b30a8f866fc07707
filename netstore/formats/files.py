"""A source's bytes, decompressed, and its text."""

import bz2
import gzip
import io
import json
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any, TypeVar

import polars as pl

from netstore.core.errors import InputError
from netstore.formats import limits

T = TypeVar("T")

#: What Polars raises on data that it cannot take.
POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
#: What a damaged or unreadable file raises.
DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)

#: The bytes that a Parquet file begins with.
PARQUET_MAGIC = b"PAR1"

_COMPRESSED = (".gz", ".bz2", ".xz", ".zip")
_OPENERS: dict[tuple[bytes, ...], Callable[[IO[bytes]], Any]] = {
    (b"\x1f\x8b",): gzip.open,
    tuple(b"BZh%d1AY" % level for level in range(1, 10)): bz2.open,
    (b"\xfd7zXZ",): lzma.open,
}


def suffix_of(name: str | Path) -> str:
    """A file's suffix in lower case, looking through that of its compression."""
    path = Path(str(name).lower())
    return (path.with_suffix("") if path.suffix in _COMPRESSED else path).suffix


@contextmanager
def naming_errors(name: str, what: str, *errors: type[BaseException]) -> Iterator[None]:
    """Turn a library's complaint about a file into a message that names the file."""
    try:
        yield
    except InputError:
        raise
    except errors as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0][:300]
        raise InputError(f"{name} cannot be read as {what}: {cause}") from error


@dataclass(frozen=True)
class File:
    """A source's content, decompressed. `path` is None for a stream."""

    name: str
    data: bytes
    encoding: str | None = None
    path: Path | None = None

    @classmethod
    def load(cls, source: Any, encoding: str | None = None) -> "File":
        """Read a path, `-` for standard input, or an open file."""
        if source == "-":
            return cls("standard input", _expanded(sys.stdin.buffer.read(), "standard input"), encoding)
        if hasattr(source, "read"):
            data, name = source.read(), str(getattr(source, "name", "the stream"))
            if isinstance(data, str):
                return cls(name, data.encode())
            return cls(name, _expanded(data, name), encoding)
        path = Path(source).expanduser()
        try:
            return cls(str(source), _expanded(path.read_bytes(), str(source)), encoding, path)
        except FileNotFoundError:
            raise InputError(f"There is no file {source}.") from None
        except OSError as error:
            raise InputError(f"{source} cannot be read: {error.strerror}.") from error

    @cached_property
    def utf8(self) -> bytes:
        """The text as UTF-8, with no byte-order mark and with every line ended by a line feed."""
        data = self.data
        if self.encoding or not data.isascii() or b"\0" in data:
            data = self._text().removeprefix("\ufeff").encode(errors="replace")
        if b"\r" in data:
            data = re.sub(rb"\r(?!\n)", b"\n", data).replace(b"\r", b"")
        return self.data if data == self.data else data

    def as_text(self) -> "File":
        """The file with `utf8` as its content, so that a large one is not held twice."""
        return self if self.utf8 is self.data else File(self.name, self.utf8, path=self.path)

    def _text(self) -> str:
        """Decode the bytes in the given encoding, or else as UTF-8, UTF-16 or UTF-32."""
        try:
            text = self.data.decode(self.encoding or json.detect_encoding(self.data))
        except LookupError:
            raise InputError(f"There is no encoding {self.encoding!r}. Try utf-8 or cp1252.") from None
        except UnicodeDecodeError as error:
            line = self.data.count(b"\n", 0, error.start) + 1
            raise InputError(
                f"Line {line:,} of {self.name} is not {error.encoding} text. Name the file's encoding, "
                "such as `encoding='cp1252'` (Windows and Excel) or `encoding='latin-1'`."
            ) from None
        if "\0" in text:
            raise InputError(f"{self.name} holds zero bytes, so it is not text, or it needs `encoding`.")
        return text

    def check_lines(self) -> None:
        """Refuse a line past the limit, by jumping to the last line end within reach."""
        start, data = 0, self.utf8
        while len(data) - start > limits.LINE_BYTES:
            end = data.rfind(b"\n", start, start + limits.LINE_BYTES + 1)
            if end < 0:
                line = data.count(b"\n", 0, start) + 1
                raise limits.line_too_long(f"Line {line:,} of {self.name}")
            start = end + 1


def _expanded(data: bytes, name: str) -> bytes:
    """Decompress a file's bytes, within the limit. A zip archive of several files is left as it is."""
    most = max(limits.EXPANSION * len(data), limits.EXPANSION_FLOOR)
    too_large = InputError(
        f"{name} expands past the limit of {most:,} bytes for a compressed file of its size. "
        "If you trust it, decompress it first."
    )
    with naming_errors(name, "a compressed file", *DAMAGE):
        if data.startswith(b"PK\x03\x04"):
            archive = zipfile.ZipFile(io.BytesIO(data))
            if sum(entry.file_size for entry in archive.infolist()) > most:
                raise too_large
            files = [entry for entry in archive.namelist() if not re.search(r"^__MACOSX/|/\Z", entry)]
            return archive.read(files[0]) if len(files) == 1 else data
        if (stream := opened(raw := io.BytesIO(data))) is raw:
            return data
        whole = io.BytesIO()
        while block := stream.read(2**22):
            whole.write(block)
            if whole.tell() > most:
                raise too_large
        return whole.getvalue()


def named_stream(content: bytes, name: str) -> IO[bytes]:
    """Some content, to be read as though it were a file of that name."""
    stream = io.BytesIO(content)
    stream.name = name
    return stream


def read_up_to(path: Path, length: int | None, read: Callable[[Any], T]) -> T:
    """Read a file that another program may be adding to. If it has grown, read its first `length` bytes."""
    found = read(path)
    if length and path.is_file() and len(content := File.load(path).data) > length:
        return read(named_stream(content[:length], path.name))
    return found


def opened(raw: IO[bytes]) -> IO[bytes]:
    """A file as a stream of its content: itself, unless it is compressed by gzip, bzip2 or xz."""
    start = raw.read(8)
    raw.seek(0)
    return next((opener(raw) for marks, opener in _OPENERS.items() if start.startswith(marks)), raw)
