"""Checks and operations on the columns that the three kinds of network share."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from netstore.core.errors import InputError

#: The type of an instant. Whole times are Int64 and real ones Float64.
INSTANT = pl.Datetime("us", "UTC")
_YEARS_1_TO_9999 = -62_135_596_800 * 10**6, 253_402_300_800 * 10**6 - 1


def settle(value: object, **fields: Any) -> None:
    """Set fields of a frozen dataclass while it is being built."""
    vars(value).update(fields)


def frozen(values: ArrayLike, dtype: type) -> np.ndarray:
    """A read-only, contiguous view, copied only if the type or layout differs."""
    view: np.ndarray = np.ascontiguousarray(values, dtype=dtype).view()
    view.flags.writeable = False
    return view


def vertex_numbers(values: ArrayLike, vertices: int) -> np.ndarray:
    """Check a column of vertex numbers against the size of the vertex table."""
    numbers = np.asarray(values)
    if numbers.size:
        if numbers.dtype.kind not in "iu":
            raise InputError(f"Vertex numbers must be whole numbers, not {numbers.dtype}.")
        low, high = numbers.min(), numbers.max()
        if low < 0 or high >= vertices:
            raise InputError(f"There is no vertex {low if low < 0 else high} among {vertices} vertices.")
    return frozen(numbers.reshape(-1), np.int32)


def time_column(values: Any, name: str = "time", *, open_ended: bool = False) -> pl.Series:
    """Times as whole numbers, real numbers or UTC instants. An instant without a zone is taken as UTC."""
    times = pl.Series(name, values)
    if times.dtype.is_integer() or times.dtype == pl.Null:
        times = times.cast(pl.Int64)
    elif times.dtype.is_numeric():
        times = times.cast(pl.Float64)
        if not times.is_finite().all():
            raise InputError(f"A {name} is {times.filter(~times.is_finite())[0]}; times must be finite.")
    elif times.dtype in (pl.Datetime, pl.Date):
        times = times.cast(INSTANT)
        outside = ~times.to_physical().is_between(*_YEARS_1_TO_9999)
        if outside.any():
            row = outside.arg_true()[0] + 1
            raise InputError(f"Row {row} has a {name} outside the years 1 to 9999. Is its unit right?")
    else:
        raise InputError(f"The {name} column holds {times.dtype}; use numbers, dates or datetimes.")
    if times.has_nulls() and not open_ended:
        raise InputError(f"Row {times.is_null().arg_true()[0] + 1} has no {name}.")
    return times


def check_span(times: pl.Series) -> pl.Series:
    """Return sorted times, unless they lie so far apart that their differences would overflow."""
    if len(times) and times.dtype.is_numeric():
        limit = 2**63 if times.dtype.is_integer() else 1e150  # The square of a real span must be finite too.
        if not (times[-1] or 0) - (times[0] or 0) < limit:
            raise InputError(
                f"The times run from {times[0]} to {times[-1]}, too far apart to compute with. "
                "Is one of them a code for a missing time?"
            )
    return times


def seconds(times: pl.Series) -> np.ndarray:
    """Times as real numbers: an instant becomes seconds since 1970, and a missing end is NaN."""
    if times.dtype == INSTANT:
        return times.dt.epoch("us").to_numpy() / 1e6
    return check_span(times).cast(pl.Float64).to_numpy()


def check_height(frame: pl.DataFrame | pl.Series, rows: int, what: str) -> None:
    """Refuse a column of the wrong length. A frame without columns fits any length."""
    if len(frame) != rows and (isinstance(frame, pl.Series) or frame.width):
        raise InputError(f"There are {len(frame):,} {what} for {rows:,} rows.")


def take(frame: pl.DataFrame, rows: np.ndarray) -> pl.DataFrame:
    """Rows of an attribute table, which may have no columns."""
    return frame[rows] if frame.width else pl.DataFrame()


def same_attributes(left: pl.DataFrame, right: pl.DataFrame) -> bool:
    """Whether two attribute tables hold the same columns, in any order."""
    names = left.columns
    return set(names) == set(right.columns) and all(left[name].equals(right[name]) for name in names)


def beside(columns: Iterable[pl.Series | None], attributes: pl.DataFrame) -> pl.DataFrame:
    """A network's own columns and then its attributes. An attribute with a taken name gains an underscore."""
    table = {column.name: column for column in columns if column is not None}
    for column in attributes:
        name = column.name
        while name in table or (name != column.name and name in attributes.columns):
            name += "_"
        table[name] = column
    return pl.DataFrame(table)


def spans(offsets: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flat positions that some rows of a ragged array cover, and those rows' new offsets."""
    starts = offsets[rows]
    return runs(starts, offsets[rows + 1] - starts)


def runs(starts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """So many consecutive numbers from each start, as a ragged array."""
    new = offsets_of(sizes)
    positions = np.repeat(starts - new[:-1], sizes)
    positions += np.arange(new[-1])
    return positions, new


def take_pairs(members: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The members and offsets of some rows, where each has two 32-bit members. They move as one number."""
    return members.view(np.int64).take(rows).view(np.int32), np.arange(0, 2 * len(rows) + 1, 2)


def offsets_of(sizes: np.ndarray) -> np.ndarray:
    """Where each row of a ragged array starts, and where the last ends."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def paired(source: ArrayLike, target: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Two columns of ends as the members and offsets of a ragged array."""
    members = np.column_stack([source, target]).reshape(-1)
    return members, np.arange(0, len(members) + 1, 2)


def pair_keys(source: np.ndarray, target: np.ndarray, directed: bool) -> np.ndarray:
    """One sortable number for each pair. An undirected pair has its smaller end first."""
    # The ends are written straight into the two halves of the keys.
    halves = np.empty((*np.broadcast_shapes(np.shape(source), np.shape(target)), 2), "<i4")
    if directed:
        halves[..., 1], halves[..., 0] = source, target
    else:
        np.minimum(source, target, out=halves[..., 1], casting="unsafe")
        np.maximum(source, target, out=halves[..., 0], casting="unsafe")
    return halves.view("<i8")[..., 0]


def key_pairs(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The inverse of `pair_keys`."""
    source = np.right_shift(keys, 32, out=np.empty(keys.shape, np.int32), casting="unsafe")
    return source, keys.astype(np.int32)


def stable_order(values: np.ndarray) -> np.ndarray:
    """The stable sorting order.

    Whole numbers are sorted with their places in the low bits, which is several times faster than
    `np.argsort`. If both do not fit, the numbers' low halves are sorted first, and then their high ones.
    """
    bits = len(values).bit_length()
    if values.dtype.kind != "i" or not 0 < bits < 32:
        return np.argsort(values, kind="stable")
    if int(values.max()) - int(values.min()) >> (63 - bits):
        order = stable_order(values.astype(np.int64) & 0xFFFFFFFF)
        return order[stable_order((values >> 32)[order])]
    packed = np.subtract(values, values.min(), dtype=np.int64)
    packed <<= bits
    packed |= np.arange(len(values))
    packed.sort()
    packed &= 2**bits - 1
    return packed


def distinct(values: np.ndarray) -> np.ndarray:
    """Sorted distinct values. For whole numbers this is several times faster than `np.unique`."""
    ordered = np.sort(values)
    return ordered[np.concatenate(([True], ordered[1:] != ordered[:-1]))] if len(ordered) else ordered
