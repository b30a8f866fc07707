"""Durations and dates as people type them, and what they mean on a network's times.

Instants take any duration or date. Numeric times take durations as seconds, and dates if they are plainly
Unix seconds. Where the numbers may well be in another unit, the user is asked for it.
"""

import math
import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from numbers import Real
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import polars as pl

from netstore.core.errors import InputError, choose
from netstore.core.results import format_number
from netstore.networks.columns import INSTANT, check_span, time_column

#: A length of time: a number in the units of the times, or a duration such as "15min".
Span = float | timedelta | str
#: One time: a number, an instant, or the text of either.
Time = float | date | str

DAY = 86_400
MONTH = 2_629_800  # A twelfth of 365.25 days.
MAX_PERIODS = 1_000_000

_SECONDS = {"s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60, "h": 3600, "hour": 3600}
_SECONDS |= {"d": DAY, "day": DAY, "w": 7 * DAY, "week": 7 * DAY, "mo": MONTH, "month": MONTH}
_SECONDS |= {"y": 12 * MONTH, "year": 12 * MONTH}
#: The microseconds in each unit of numeric times. YYYYMMDD is a spelling, so it has none.
TIME_UNITS = {"s": 10**6, "ms": 10**3, "us": 1, "ns": 1e-3, "excel": DAY * 10**6, "yyyymmdd": 0}
#: Units that give the time on a local clock, not one since 1970 in UTC.
LOCAL_UNITS = ("excel", "yyyymmdd")
_EXCEL_1970 = 25_569
#: The years 1973 to 2099.
_UNIX_SECONDS = 10**8, 41 * 10**8


def _number(text: str) -> int | float | None:
    with suppress(ValueError):
        if math.isfinite(value := float(text)):
            return int(text) if re.fullmatch(r"\s*[-+]?\d+\s*", text) and abs(value) < 2**63 else value
    return None


def parse_duration(text: str) -> int | float | timedelta:
    """Read a duration such as `90s`, `15min` or `2 hours`. A bare number stays a number."""
    if (number := _number(text)) is not None:
        return number
    match = re.fullmatch(r"\s*(\d{1,9}(?:\.\d*)?)\s*([a-z]+?)s?\s*", text.lower())
    if not match or match[2] not in _SECONDS or text.lower().endswith("ms"):
        raise InputError(f"{text!r} is not a number or a duration such as 90s, 15min, 2h, 1d, 4w or 1mo.")
    return timedelta(seconds=min(float(match[1]) * _SECONDS[match[2]], 1e13))


def parse_time(text: str) -> int | float | datetime:
    """Read a number, or an instant in ISO 8601. A month such as 2024-03 stands for its first day."""
    if (number := _number(text)) is not None:
        return number
    try:
        return datetime.fromisoformat(re.sub(r"^\d{4}-\d\d$", r"\g<0>-01", text.strip()))
    except ValueError:
        raise InputError(f"{text!r} is not a number or an ISO time such as 2024-03-01T09:30Z.") from None


def time_zone(name: str) -> ZoneInfo:
    """Look up a time zone by its IANA name."""
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"There is no time zone {name!r}. Give one like Europe/Paris.") from None


def is_unix_seconds(first: Any, last: Any) -> bool:
    """Whether numeric times from `first` to `last` are plainly seconds since 1970."""
    return not isinstance(first, date | None) and _UNIX_SECONDS[0] <= first <= last < _UNIX_SECONDS[1]


def show_time(time: Any, first: Any, last: Any) -> str:
    """Spell one of a network's times for a reader. Unix seconds are shown as a date in UTC."""
    if is_unix_seconds(first, last):
        time = datetime.fromtimestamp(int(time), UTC)
    return str(time).removesuffix(".0")


def check_seconds(first: Any, last: Any, what: str) -> None:
    """Refuse to take numeric times as seconds where their size suggests another unit."""
    if isinstance(first, date | None):
        return
    if last >= _UNIX_SECONDS[1]:
        unit = "ms" if last < 2.5e14 else "us" if last < 2.5e17 else "ns"
        guess = {"ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}[unit]
    elif _EXCEL_1970 <= first <= last < 55_000:
        unit, guess = "excel", "a spreadsheet's days"
    elif all(re.fullmatch(r"(1[5-9]|20)\d\d(0\d|1[012])[0-3]\d(\.0)?", str(end)) for end in (first, last)):
        unit, guess = "yyyymmdd", "dates written as YYYYMMDD"
    elif 1500 <= first <= last <= 2100:
        unit, guess = "", "years"
    else:
        return
    likely = f"Pass `time_unit={unit!r}` if so, or " if unit else "Pass "
    raise InputError(
        f"{what} cannot be applied to times from {first} to {last}, which may be {guess}. {likely}"
        "`time_unit='s'` if they are seconds. Or give a plain number in the units of the times."
    )


def span_in(span: Span, first: Any, last: Any) -> int | float:
    """Give a length of time in the units of a network's times, which for instants are seconds.

    Args:
        span: A number, which is returned as it is, or a duration.
        first, last: The network's first and last times.

    Raises:
        InputError: If the span is not positive, or is a duration and the times' unit is in doubt.

    Examples:
        >>> span_in("2h", 1_700_000_000, 1_700_100_000)
        7200.0
    """
    length: Any = parse_duration(span) if isinstance(span, str) else span
    if isinstance(length, timedelta):
        check_seconds(first, last, f"The duration {span}")
        length = length.total_seconds()
    if isinstance(length, bool) or not isinstance(length, Real) or not 0 < float(length) < math.inf:
        raise InputError(f"The length of time is {span!r}; it must be positive, such as 3600 or 2h.")
    return int(length) if isinstance(length, int | np.integer) else float(length)


def time_in(time: Time, first: Any, last: Any, timezone: str | None = None) -> Any:
    """Give a date or a number as a time that compares with a network's own.

    Args:
        time: A number or an instant, or the text of either.
        first, last: The network's first and last times.
        timezone: The zone of a date that names none. The default is UTC.

    Raises:
        InputError: For a date on numbers that are not plainly Unix seconds, or a number on instants.

    Examples:
        >>> time_in("2023-11-15", 1_700_000_000, 1_700_100_000)
        1700006400
    """
    value = parse_time(str(time)) if isinstance(time, str) or type(time) is int else time
    if isinstance(value, date) and timezone and getattr(value, "tzinfo", None) is None:
        value = time_column([value])[0].replace(tzinfo=time_zone(timezone))
    value = time_column([value])[0]
    if isinstance(first, date) and not isinstance(value, date):
        raise InputError(f"The time {time} is a number, and these times are dates, from {first} to {last}.")
    if isinstance(first, date) or not isinstance(value, datetime):
        if is_unix_seconds(first, last) and isinstance(value, int) and 1970 <= value <= 2100:
            raise InputError(f"The time {time} may be a year or a number of seconds. Write {value}-01-01.")
        return value
    if not is_unix_seconds(first, last):
        check_seconds(first, last, f"The date {time}")
        raise InputError(
            f"The time {time} is a date, and these times are numbers with no unit, from {first} to {last}. "
            "Give a number, or name their unit with `time_unit`."
        )
    return value.timestamp() if value.microsecond else int(value.timestamp())


def as_instants(times: pl.Series, unit: str) -> pl.Series:
    """Convert numeric times in one of `TIME_UNITS` to instants. A local clock is taken to be in UTC."""
    scale = choose(TIME_UNITS, unit, "unit of time")
    if not times.dtype.is_numeric():
        return times
    if unit == "yyyymmdd":
        text = times.cast(pl.String).str.extract(r"^([0-9]{8})(?:\.0)?$")
        ticks = text.str.to_datetime("%Y%m%d", time_unit="us", strict=False).to_physical()
    elif unit == "excel":  # Rounded to the millisecond, as spreadsheets do.
        ticks = ((times.cast(pl.Float64) - _EXCEL_1970) * (scale / 1000)).round() * 1000
    elif times.dtype.is_integer():
        bound = int(2**62 // max(scale, 1))  # Beyond any date, and too small to overflow.
        ticks = times // 1000 if unit == "ns" else times.cast(pl.Int64).clip(-bound, bound) * scale
    else:
        ticks = (times * scale).round()
    instants = ticks.cast(pl.Int64, strict=False).cast(INSTANT).alias(times.name)
    for wrong in times.filter(~instants.dt.year().is_between(1, 9999).fill_null(False)).drop_nulls().head(1):
        raise InputError(f"The time {wrong} is no date under `time_unit={unit!r}`. Is that its unit?")
    return instants


def periods(
    times: pl.Series, every: Span, timezone: str | None = None, aligned: bool = True
) -> tuple[pl.Series, np.ndarray]:
    """Cut sorted times into consecutive periods, empty ones included.

    Args:
        times: One or more times, in order.
        every: The length of a period.
        timezone: The zone whose calendar is followed. The default is UTC.
        aligned: Whether periods of instants, and durations on Unix seconds, start on calendar boundaries:
            at midnight, on Monday or on the first of the month. Any others start at the first time.

    Returns:
        The start of each period, in the type of the times, and the number of each time's period.

    Examples:
        >>> starts, numbers = periods(pl.Series([3, 4, 25]), 10)
        >>> starts.to_list(), numbers.tolist()
        ([3, 13, 23], [0, 0, 2])
    """
    first, last, instants = times[0], times[-1], times.dtype == INSTANT
    width, clock = span_in(every, first, last), check_span(times).to_physical().to_numpy()
    step = max(round(width * 1e6), 1) if instants else width
    step = int(step) if clock.dtype.kind == "i" and step == int(step) and step < 2**63 else float(step)
    if (count := float(clock[-1] - clock[0]) / step) >= MAX_PERIODS:
        raise InputError(
            f"Periods of {format_number(width)} would number {count + 1:,.0f}, past the limit of "
            f"{MAX_PERIODS:,}."
        )
    duration = isinstance(parse_duration(every) if isinstance(every, str) else every, timedelta)
    if aligned and width < 1000 * 12 * MONTH and (instants or (duration and is_unix_seconds(first, last))):
        starts = _calendar(as_instants(times[[0, -1]], "s"), width, time_zone(timezone or "UTC").key)
        if not instants:
            starts = starts.to_physical() / 1e6
            starts = starts.cast(times.dtype) if width == int(width) else starts
        cuts = np.searchsorted(clock, starts.to_physical().to_numpy()[1:])
        return starts, np.repeat(np.arange(len(starts)), np.diff(cuts, prepend=0, append=len(clock)))
    numbers = ((clock - clock[0]) // step).astype(np.int64)
    starts = pl.Series(clock[0] + step * np.arange(numbers[-1] + 1))
    return starts.cast(INSTANT) if instants else starts, numbers


def _calendar(ends: pl.Series, width: float, zone: str) -> pl.Series:
    """The starts of the calendar periods, `width` seconds long on average, that cover two instants."""
    first, last = ends.dt.convert_time_zone(zone)
    day = first.replace(hour=0, minute=0, second=0, microsecond=0, tzinfo=None)
    if width % DAY and width % MONTH:
        step, midnight = timedelta(seconds=max(width, 1e-6)), day.replace(tzinfo=first.tzinfo).astimezone(UTC)
        start = midnight + (ends[0] - midnight) // step * step
        return pl.datetime_range(start, ends[1], step, time_unit="us", eager=True).cast(INSTANT)
    if width % MONTH:
        interval, day = f"{width // DAY:.0f}d", day - timedelta(0 if width % (7 * DAY) else day.weekday())
    else:
        months = int(width // MONTH)
        interval = f"{months}mo"
        day = day.replace(month=day.month - (day.month - 1) % math.gcd(months, 12), day=1)
    days = pl.datetime_range(day, last.replace(tzinfo=None), interval, eager=True)
    return time_column([start.replace(tzinfo=first.tzinfo).astimezone(UTC) for start in days])
