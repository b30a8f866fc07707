"""What a file may hold. Each limit is far above real use, and input past it is refused quickly."""

from netstore.core.errors import InputError

LINE_BYTES = 64 * 2**20
COLUMNS = 10_000
MEMBERS = 1_000_000
JSON_DEPTH = 100

#: A compressed file may grow to `EXPANSION` times its size, or to `EXPANSION_FLOOR` bytes if that is more.
EXPANSION = 200
EXPANSION_FLOOR = 256 * 2**20

#: Vertices that a file declares by a number alone, as a frequency table or a matrix does.
DECLARED_VERTICES = 50_000_000


def line_too_long(line: str) -> InputError:
    """The error for a line of text that is past the limit. `line` says which it is."""
    return InputError(f"{line} is longer than the limit of {LINE_BYTES:,} bytes.")


def check_declared(size: float, name: str) -> None:
    """Refuse a number of vertices that a few bytes claim and no memory could hold."""
    if size > DECLARED_VERTICES:
        raise InputError(f"{name} declares {size:,.0f} vertices; the limit is {DECLARED_VERTICES:,}.")


def check_keys(count: int) -> None:
    """Refuse records that would make too many columns."""
    if count > COLUMNS:
        raise InputError(f"The records have {count:,} different keys; the limit is {COLUMNS:,}.")
