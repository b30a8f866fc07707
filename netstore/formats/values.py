"""Columns of any type as the text and numbers that every format can hold, and back."""

import re
from collections.abc import Callable

import polars as pl

DataType = pl.DataType | pl.datatypes.DataTypeClass

_TICKS_A_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}
_EXACT = pl.Decimal(38, 9)
#: Text that a spreadsheet would run as a formula.
_FORMULA = r"'*\s*[=+\-@]|'*[\t\r]"
#: A clock of one length throughout, with no zone or in UTC. Polars takes that several times faster.
_FIXED_CLOCK = re.compile(r"([T ])[0-9:]{8}(?:\.([0-9]{3}|[0-9]{6}|[0-9]{9}))?(Z|\+00:00|\+00| UTC|)$")


def guarded(text: pl.Series) -> pl.Series:
    """An apostrophe before text that begins as a formula does. A plain negative number needs none."""
    risky = text.str.contains(f"^(?:{_FORMULA})")
    if not risky.any():
        return text
    risky &= ~text.str.contains(r"^-[0-9]+(\.[0-9]+)?$")
    return ("'" + text).zip_with(risky.fill_null(False), text).alias(text.name)


def unguarded(text: pl.Expr) -> pl.Expr:
    """The inverse of `guarded`."""
    return text.str.replace(f"^'({_FORMULA})", "$1")


def fixed_clock(time: str) -> list[str]:
    """The fixed-width format of an ISO time's clock, which parses fastest, in a list; or an empty list."""
    if found := _FIXED_CLOCK.search(time):
        between, fraction, zone = found.groups()
        return [f"{between}%H:%M:%S" + (f".%{len(fraction)}f" if fraction else "") + zone]
    return []


def spelled(column: pl.Series) -> pl.Series:
    """A column with its dates and other rare types as text or numbers. A duration is in seconds."""
    dtype = column.dtype
    if isinstance(dtype, pl.Datetime):
        return _iso(column, dtype)
    if isinstance(dtype, pl.Duration):
        return _seconds(column, dtype)
    if dtype.is_float() and not column.is_finite().all():  # JSON has no infinity or NaN.
        return column.cast(pl.String).replace({"inf": "Infinity", "-inf": "-Infinity"})
    if dtype == pl.Time:
        return column.dt.to_string("%H:%M:%S%.f")
    if dtype == pl.Binary:
        return column.bin.encode("base64")
    if isinstance(dtype, pl.List) and _beyond_json(dtype.inner):
        return _within(column, spelled)
    return column.cast(pl.String) if dtype in (pl.Date, pl.Decimal, pl.Categorical, pl.Enum) else column


def flattened(column: pl.Series) -> pl.Series:
    """`spelled`, and lists and records as JSON."""
    return as_json(column) if column.dtype.is_nested() else spelled(column)


def as_json(column: pl.Series) -> pl.Series:
    """Each value that is not null as JSON text."""
    return _encoded(spelled(column))


def as_read(dtype: DataType) -> DataType:
    """The type in which to read from JSON what `spelled` wrote, for `typed` to finish."""
    if isinstance(dtype, pl.List) and _beyond_json(dtype.inner):
        return pl.List(pl.String)
    return pl.String if _beyond_json(dtype) else spelled(pl.Series(dtype=dtype)).dtype


def typed(column: pl.Series, dtype: DataType) -> pl.Series:
    """The inverse of `spelled`, also from the text of the spelled value."""
    if column.dtype == dtype:
        return column
    if not column.count():
        return pl.Series(column.name, dtype=dtype).clear(len(column))
    if dtype.is_nested():
        lists = (column if column.dtype == pl.String else _encoded(column)).str.json_decode(as_read(dtype))
        if isinstance(dtype, pl.List) and lists.dtype != dtype:
            return _within(lists, lambda items: typed(items, dtype.inner))
        return lists
    if isinstance(dtype, pl.Datetime):
        return _from_iso(column, dtype)
    if isinstance(dtype, pl.Duration):
        ticks = column.cast(pl.String).cast(_EXACT) * _TICKS_A_SECOND[dtype.time_unit]
        return ticks.cast(pl.Int64).cast(dtype)
    if dtype == pl.Time:
        return column.str.to_time("%H:%M:%S%.f")
    if dtype == pl.Date:
        return column.str.to_date("%Y-%m-%d")
    if dtype == pl.Binary:
        return column.str.decode("base64")
    return column == "true" if dtype == pl.Boolean and column.dtype == pl.String else column.cast(dtype)


def _beyond_json(dtype: DataType) -> bool:
    """Whether Polars' own JSON may lose or refuse values of a type."""
    return dtype.is_float() or dtype in (pl.Duration, pl.Time, pl.Binary)


def _within(lists: pl.Series, change: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Lists with their items changed as one column."""
    inner = change(lists.explode(empty_as_null=False, keep_nulls=False)).dtype
    changed = pl.element().map_batches(lambda items: change(items).cast(inner), inner, is_elementwise=True)
    return lists.list.eval(changed)


def _encoded(column: pl.Series) -> pl.Series:
    """Values as JSON text. Polars encodes only records, so each is wrapped in one and cut out again."""
    records = column.to_frame("v").select(pl.struct("v").struct.json_encode()).to_series()
    texts = records.str.slice(len('{"v":')).str.strip_suffix("}")
    return texts.set(column.is_null(), None).alias(column.name)


def _iso(times: pl.Series, dtype: pl.Datetime) -> pl.Series:
    """Times with the same digits in each, since other tools take a column's spelling from its first."""
    ticks, digits = times.to_physical(), {"ms": 3, "us": 6, "ns": 9}[dtype.time_unit]
    shown = next(n for n in (0, 3, 6, 9) if (ticks % 10 ** (digits - n) == 0).all())
    zone = {None: "", "UTC": "Z"}.get(dtype.time_zone, "%:z")
    return times.dt.to_string("%Y-%m-%dT%H:%M:%S" + (f".%{shown}f" if shown else "") + zone)


def _from_iso(text: pl.Series, dtype: pl.Datetime) -> pl.Series:
    lengths = text.str.len_bytes()
    alike = dtype.time_zone in (None, "UTC") and lengths.min() == lengths.max()
    quick = fixed_clock(str(text.first(ignore_nulls=True))) if alike else []
    clock = quick[0] if quick else "T%H:%M:%S%.f" + ("%#z" if dtype.time_zone else "")
    return text.str.to_datetime("%Y-%m-%d" + clock, time_unit=dtype.time_unit, cache=False).cast(dtype)


def _seconds(durations: pl.Series, dtype: pl.Duration) -> pl.Series:
    """Durations in seconds: as real numbers or, past the 15 digits that those keep, as text."""
    ticks = durations.to_physical()
    exact = (ticks.cast(_EXACT) / _TICKS_A_SECOND[dtype.time_unit]).cast(pl.String)
    return exact.cast(pl.Float64) if ticks.is_between(-(10**15), 10**15).all() else exact
