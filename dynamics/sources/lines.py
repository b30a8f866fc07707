"""Reading a feed's lines a block at a time, with bad rows set aside."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from netstore.core.errors import InputError
from netstore.networks import Interactions, require
from netstore.store.io.files import read_bytes, without_rows

#: A sample is taken from this many lines, and a quoted cell may span as many.
_SAMPLE_LINES = 30
#: A block of up to this many lines that cannot be read is tried line by line, and a longer one by halves.
_FEW_LINES = 8


def records(data: bytes, *, quiet: bool, ended: bool) -> list[bytes]:
    """Split text into whole records. What is left over is a half-written one, unless the text has `ended`.

    A line with an open quote runs on to the line that closes it. If none does, it waits for more text, or
    stands alone once the feed is `quiet`.
    """
    lines = data.splitlines(keepends=True)
    if lines and not ended and not lines[-1].endswith(b"\n"):
        lines.pop()
    if b'"' not in data or data.lstrip().startswith(b"{"):
        return lines
    whole, first = [], 0
    while first < len(lines):
        last = first
        if lines[first].count(b'"') % 2:
            ahead = range(first + 1, min(first + _SAMPLE_LINES, len(lines)))
            last = next((line for line in ahead if lines[line].count(b'"') % 2), first)
            if last == first and first + _SAMPLE_LINES > len(lines) and not (quiet or ended):
                break
        whole.append(b"".join(lines[first : last + 1]))
        first = last + 1
    return whole


def _read_log(content: bytes, name: str, options: dict[str, Any]) -> Interactions:
    return require(read_bytes(content, name, options), (Interactions,), "Following")


def _pattern(line: bytes) -> bytes:
    """A line with each run of digits as 0 and each run of letters as a. Bad lines tend to share one."""
    return re.sub(rb"[A-Za-z]+", b"a", re.sub(rb"\d+", b"0", line))


class Rejected(NamedTuple):
    """A row that was set aside, and why."""

    text: str
    reason: str


class Sample(NamedTuple):
    """A file's header and first good rows, as Latin-1 text so that JSON keeps their bytes.

    Every block is read after the sample, whose rows are then taken out. So the reader sees the header, and a
    block cannot be read in another way than the first rows were.
    """

    header: str
    rows: str

    @classmethod
    def of(cls, lines: Sequence[bytes], name: str, options: dict[str, Any]) -> tuple[Sample, int] | None:
        """The sample that some first lines give and the number of them that are its header, or None so far.

        Raises:
            InputError: If the lines cannot be read even with one of them left out.
        """

        def count(some: Sequence[bytes]) -> int:
            return _read_log(b"".join(some), name, options).rows

        def without(place: int) -> list[bytes]:
            return [*head[:place], *head[place + 1 :]]

        head = [line.rstrip(b"\r\n") + b"\n" for line in lines[:_SAMPLE_LINES]]
        try:
            good, rows = head, count(head)
        except InputError:
            rows, shortened = 0, [head[:-cut] for cut in range(2, len(head))]
            for good in [*map(without, range(1, len(head))), *shortened]:
                with suppress(InputError):
                    if rows := count(good):
                        break
            if not rows and len(head) > 1:
                raise
        if not rows:
            return None
        # The rows are the last lines that are not blank or comments, and the header is what comes before.
        filled = [place for place, line in enumerate(good) if line.strip()]
        data = [place for place in filled if not good[place].startswith((b"#", b"%"))]
        first = (data if len(data) >= rows else filled)[-rows]
        return cls(*(b"".join(part).decode("latin-1") for part in (good[:first], good[first:]))), first

    def read(
        self,
        lines: Sequence[bytes],
        name: str,
        options: dict[str, Any],
        check: Callable[[Interactions], None],
    ) -> tuple[list[Interactions], list[Rejected]]:
        """Read lines into logs that pass `check`, and reject each line that cannot be read even alone.

        Bad lines are found by bisection. Sorting the distinct lines by pattern first brings the bad ones
        together, so each costs about one reading however widely they are scattered.
        """
        sample = (self.header + self.rows).encode("latin-1")
        known = read_bytes(sample, name, options)
        reasons: dict[bytes, str] = {}

        def parsed(block: Sequence[bytes]) -> Interactions:
            log = without_rows(_read_log(sample + b"".join(block), name, options), known)
            if log is None:
                raise InputError("With this row, the rows before it would be read differently.")
            check(log)
            return log

        def bisected(block: Sequence[bytes]) -> list[Interactions]:
            try:
                return [parsed(block)] if block else []
            except InputError as error:
                if len(block) == 1:  # The reader's line numbers count from the sample, so they would mislead.
                    reasons[block[0]] = re.sub(r"\b([Ll]ine|[Rr]ow) [\d,]*\d", r"\1 N", str(error))
                    return []
            step = 1 if len(block) <= _FEW_LINES else (len(block) + 1) // 2
            return [log for first in range(0, len(block), step) for log in bisected(block[first:][:step])]

        with suppress(InputError):
            return [parsed(lines)] if lines else [], []
        # The input's last line may have no line end, and would then run into whichever line followed it.
        bisected(sorted((line for line in dict.fromkeys(lines) if line.endswith(b"\n")), key=_pattern))
        logs = bisected([line for line in lines if line not in reasons])
        bad = [line for line in lines if line in reasons]
        return logs, [Rejected(line.decode(errors="replace").rstrip("\r\n"), reasons[line]) for line in bad]
