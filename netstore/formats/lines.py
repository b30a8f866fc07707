"""Lines of delimited text, row by row through the standard `csv` module."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from netstore.core.errors import InputError
from netstore.formats import limits

#: How much of a file is looked at to settle its layout.
SAMPLE_BYTES = 2**18
_BLOCK_BYTES = 2**18


@dataclass(frozen=True)
class Lines:
    """UTF-8 lines from the offset `start` on, what separates their cells, and what begins a comment."""

    name: str
    data: bytes
    separator: str
    marks: tuple[str, ...]
    start: int = 0

    def holds(self, *pieces: bytes) -> bool:
        """Whether any of these is in the lines. A search for one byte costs next to nothing."""
        return any(self.data.find(piece, self.start) >= 0 for piece in pieces)

    @property
    def first_line(self) -> int:
        """The number of the line at `start`."""
        return self.data.count(b"\n", 0, self.start) + 1

    def count(self) -> int:
        """The number of lines from `start` on, where a row begins."""
        ends = sum(int(np.count_nonzero(block[1:] == ord("\n"))) for block in self._blocks())
        return ends + (not self.data.endswith(b"\n"))

    def padded(self) -> bool:
        """Whether some cell may need stripping. In most large files none does, and looking is far cheaper."""
        if not self.data.isascii() or self.holds(*{b"\t", b'"'} - {self.separator.encode()}):
            return True
        if self.separator == " " or not self.holds(b" "):
            return False
        for block in self._blocks():
            space, edge = block == ord(" "), (block == ord(self.separator)) | (block == ord("\n"))
            if (space[1:] & edge[:-1]).any() or (space[:-1] & edge[1:]).any():
                return True
        return self.data.startswith(b" ", self.start) or self.data.endswith(b" ")

    def _blocks(self) -> Iterator[np.ndarray]:
        """The bytes in parts that fit the cache. Each begins with the last byte of the one before."""
        data = np.frombuffer(self.data, np.uint8)
        return (data[at : at + _BLOCK_BYTES + 1] for at in range(self.start, len(data), _BLOCK_BYTES))

    def records(self, strict: bool = True) -> Iterator[tuple[int, int, list[str]]]:
        """The line number, offset and stripped cells of each row that is not blank or a comment."""
        stream, number, start = io.BytesIO(self.data), self.first_line - 1, None
        stream.seek(self.start)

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
