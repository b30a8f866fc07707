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


def set_fields(value: object, **fields: Any) -> None:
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


def last_values(frame: pl.DataFrame, groups: np.ndarray, count: int) -> pl.DataFrame:
    """A row for each of `count` groups, with the last value that is not null of each column, or else null.

    Row `i` of the frame belongs to the group `groups[i]`.
    """
    found = []
    for column in frame:
        filled = column.is_not_null().arg_true().to_numpy()
        rows = np.full(count, len(column))  # The place of the null that is put after the column.
        rows[groups[filled]] = filled
        found.append(pl.concat([column, column.clear(1)]).gather(rows))
    return pl.DataFrame(found)


def without(frame: pl.DataFrame, *names: str) -> pl.DataFrame:
    """An attribute table less some columns. Unlike `drop`, this leaves no height if it leaves no column."""
    return pl.DataFrame([column for column in frame if column.name not in names])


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
