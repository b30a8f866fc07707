"""Times as people and programs spell them."""

import re
from dataclasses import replace
from datetime import timedelta
from functools import partial

import polars as pl

from netstore.formats.options import Options
from netstore.formats.tables import cells, headers
from netstore.formats.tables.table import DROP, Table
from netstore.formats.values import fixed_clock
from netstore.networks.columns import INSTANT
from netstore.networks.times import LOCAL_UNITS, as_instants, time_zone

#: The commonest spellings, which Polars' own parser takes in one pass. Others go through the patterns below.
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S%.f", " %I:%M %p", " %I:%M:%S %p")
_ISO_CLOCKS = (*_CLOCKS, "T%H:%M:%S%.f%#z", "T%H:%M:%S%.f", " %H:%M:%S%.f%#z")
_YEAR_1000 = -970 * 365 * 86_400 * 10**6

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|"
    "oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]? *"
_CLOCK = (
    r"(?:^|t|,? (?:at )?)(?<hour>[0-9]{1,2}):(?<minute>[0-9]{2})"
    r"(?::(?<second>[0-9]{2})(?:[.,](?<part>[0-9]+))?)? ?(?:(?<half>[ap])\.?m\.?)?"
    r" ?(?<utc>z|utc|gmt)? ?(?:(?<sign>[-+])(?<zh>[0-9]{1,2}):?(?<zm>[0-9]{2})?\b)?"
)
_YEAR = "(?<year>[0-9]{4}|[0-9]{2})"
_DAY = "(?<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_DATES = (
    r"(?<year>[0-9]{4})[-/.](?<month>[0-9]{1,2})(?:[-/.](?<day>[0-9]{1,2}))?",
    rf"{_DAY}[-/. ]*(?<month>{_MONTH})[-/., ]*{_YEAR}",
    rf"(?<month>{_MONTH})[-/. ]*{_DAY}[-/, ]+{_YEAR}",
    rf"(?<year>[0-9]{{4}})[-/ ](?<month>{_MONTH})(?:[-/ ]{_DAY})?",
)
_EITHER_ORDER = rf"^(?<first>[0-9]{{1,2}})[-/.] ?(?<second>[0-9]{{1,2}})[-/.] ?{_YEAR}$"
#: What a cell that holds a date begins with or contains.
DATE = (
    r"(?i)^(\d{4}[-/.]\d\d?[-/.]\d\d?([ T]|$)|\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d )|\d\d?/\d\d?/\d\d$)"
    rf"|^\d{{8}}T\d{{6}}|^(\w+,? )?(\d\d?[-/ ]({_MONTH})[-/, ]+\d\d|({_MONTH})\.? +\d\d?\w*,? +\d\d)"
)
#: An offset from UTC, in hours and perhaps minutes.
OFFSET = r"Z|(?:UTC|GMT)?([-+])?(1[0-4]|0?[0-9])(?::?(00|30|45))?"
_TIME_SETS = ("timeset", "timeinterval", "interval", "intervals", "timestamp", "timestamps")
#: What is no part of a time in each role: a word before a wave's number, or a spelling of an open end.
_PADDING = {
    "wave": r"(?i)^(wave|w|t)[ _]?",
    "start": r"(?i)^-inf(inity)?$",
    "end": r"(?i)^(NA|\+?inf(inity)?)$",
}
_BASIC = r"^([0-9]{4})([0-9]{2})([0-9]{2})t([0-9]{2})([0-9]{2})([0-9]{2})"


def with_time_sets(table: Table) -> Table:
    """Give a row of its own to each time or interval in a column of Gephi's, such as `<[1, 3]; [5, 8]>`."""
    for index, name in enumerate(table.header if table.header and table.text else []):
        column = table.column(index) if headers.word(name) in _TIME_SETS else pl.Series(dtype=pl.String)
        if column.count() and column.str.starts_with("<").all():
            groups = column.replace("<empty>", None).fill_null("[-Inf, Inf]").str.extract_all(r"[\[(][^\])]*")
            spells = "stamp" not in name and (groups.explode().str.count_matches(",") == 1).all()
            lists = groups if spells else column.str.split(",")
            table, item = table.repeated(lists), lists.explode().str.strip_chars("<>[]() ").alias("time")
            new = item.str.split_exact(",", 1).struct.rename_fields(["start", "end"]).struct.unnest()
            found = [*cells.stripped(new if spells else item.to_frame())]
            found += [table.column(other) for other in range(len(table.header or ())) if other != index]
            return replace(table, cells=(frame := cells.side_by_side(found)), header=frame.columns)
    return table


def joined(columns: list[pl.Series], table: Table) -> pl.Series:
    """One time from several columns: a date and a time of day, or a year, a month and a day."""
    if len(columns) == 1:
        return columns[0]
    parts = [cells.names(column, table) for column in columns]
    words = {headers.word(part.name): part for part in parts}
    if {"year", "month"} <= words.keys():
        calendar = [words.pop(name) for name in headers.CALENDAR if name in words]
        parts = [pl.select(pl.concat_str(calendar, separator="-")).to_series(), *words.values()]
    day, *clock = sorted(parts, key=lambda part: part.str.contains(r"^(\d+:|0?[.,]|0$)").all())
    serial = day.str.contains(r"^\d{5}(\.0)?$").all()  # A spreadsheet counts days, and a time is a fraction.
    if serial and len(clock) == 1 and clock[0].str.contains(r"^0?([.,]\d+)?$").all():
        return day.cast(pl.Float64) + clock[0].str.replace(",", ".").cast(pl.Float64)
    day = as_instants(day.cast(pl.Float64), "excel").dt.to_string("%F") if serial else day
    clock = [part.str.replace(r"^(\d\d)(\d\d)(\d\d)$", "$1:$2:$3") for part in clock]
    day = day.str.replace(r" 00:00:00(\.0+)?$", "").str.replace(r"^(\d{4})(\d\d)(\d\d)$", "$1-$2-$3")
    return pl.select(pl.concat_str(day, *clock, separator=" ")).to_series()


def read_times(
    column: pl.Series, table: Table, options: Options, role: str = "time", zones: pl.Series | None = None
) -> pl.Series:
    """Whole numbers, real numbers or UTC instants. Only an end may be blank, and null is an open end."""
    if column.dtype.is_float():
        column = column.fill_nan(None)
    elif not (column.dtype.is_numeric() or column.dtype.is_temporal()) or column.dtype == pl.Time:
        column = cells.names(column, table)
    if role != "end":
        table.refuse(column.is_null(), column, f"has no {role}. {_as_text(column)}", DROP)
    if column.dtype == pl.String and role in _PADDING:
        column = column.str.replace(_PADDING[role], "").replace("", None)
    if column.dtype == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    if column.dtype.is_temporal():
        column = column if column.dtype == pl.Datetime else column.cast(pl.Datetime)
        return _in_utc(column, table, options, zones)
    values = column if column.dtype.is_numeric() else cells.numbers(column, table, options)
    if values is None:
        return _instants(column, table, options, role, zones)
    if role in ("start", "end") and values.dtype.is_float():
        values = values.set(values.is_infinite().fill_null(False), None)
    table.refuse(~values.cast(pl.Float64).is_finite(), column, f"has the {role} {{}}, which is not finite.")
    unit = None if role == "position" else options.time_unit
    values = as_instants(values, unit) if unit else values
    local = unit in LOCAL_UNITS
    return _in_utc(values.dt.replace_time_zone(None), table, options, zones) if local else values


def ends(start: pl.Series, column: pl.Series, seconds: int, table: Table, options: Options) -> pl.Series:
    """The ends of spells, from their lengths: numbers in a unit of `seconds`, or hours:minutes:seconds."""
    if column.dtype == pl.String and column.str.contains(r"^\d+:\d\d:\d\d").all():
        parts = column.str.split_exact(":", 2).struct.unnest().cast(pl.Float64)
        column, seconds = parts[:, 0] * 3600 + parts[:, 1] * 60 + parts[:, 2], 1
    lengths = read_times(column, table, replace(options, time_unit=None), "end") * seconds
    return start + ((lengths * 1e6).round().cast(pl.Duration("us")) if start.dtype == INSTANT else lengths)


def _as_text(column: pl.Series) -> str:
    return f"To keep the column as an attribute, call it +{column.name} in `columns`."


def _in_utc(local: pl.Series, table: Table, options: Options, zones: pl.Series | None) -> pl.Series:
    """Local times as instants, in each row's zone or else in the user's."""
    instants, default = local.cast(INSTANT), options.timezone or "UTC"
    if getattr(local.dtype, "time_zone", None) or (zones is None and default == "UTC"):
        return instants
    zones = pl.Series([default]) if zones is None else zones.cast(pl.String).fill_null(default)
    for zone in zones.unique():
        part = pl.select(pl.when(zones == zone).then(local)).to_series()
        instants = _from_zone(part, zone, table, options).cast(INSTANT).zip_with(part.is_not_null(), instants)
    return instants.alias(local.name)


def _from_zone(local: pl.Series, zone: str, table: Table, options: Options) -> pl.Series:
    """Local times in one zone or offset, as instants. It asks about an hour that clocks showed twice."""
    if offset := re.fullmatch(OFFSET, zone):
        sign, hours, minutes = offset.groups("0")
        return local - timedelta(hours=int(hours), minutes=int(minutes)) * (-1 if sign == "-" else 1)
    zoned = partial(local.dt.replace_time_zone, time_zone(zone).key, non_existent="null")
    first, second = zoned(ambiguous="earliest"), zoned(ambiguous="latest")
    table.refuse(first.is_null() & local.is_not_null(), local, f"has {{}}, which clocks in {zone} skipped.")
    twice = (first != second).fill_null(False)
    if not options.repeated_hour:
        answers = ({"repeated_hour": choice} for choice in ("in-order", "first", "second"))
        table.refuse(twice, local, f"has the time {{}}, which clocks in {zone} showed twice.", *answers)
    if options.repeated_hour != "in-order":
        return second if options.repeated_hour == "second" else first
    # In rows that are in order, the second pass through the hour begins where the clock steps back.
    back = (local.set(~twice, None).forward_fill().to_physical().diff() < 0).fill_null(False)
    return second.zip_with(back.to_frame().select(pl.first().cum_max().over(local.dt.date()))[:, 0], first)


def _parsed(text: pl.Series, day: str, clocks: tuple[str, ...]) -> pl.Series | None:
    """The times, if every cell has one spelling. Each is tried on a spread of cells first."""
    spread = text.gather_every(len(text) // 100 + 1)
    for clock in clocks:
        for part in (spread, text):
            parsed = part.str.to_datetime(day + clock, time_unit="us", strict=False, cache=False)
            if parsed.null_count() > part.null_count():
                break
        else:
            if (parsed.to_physical() < _YEAR_1000).any():  # Polars takes a year of two digits as it stands.
                return None
            return parsed.cast(INSTANT) if clock.endswith(("Z", "00", "UTC")) else parsed
    return None


def _common(text: pl.Series, options: Options) -> pl.Series | None:
    """The times, if Polars' own parser takes them all in one of the commonest spellings."""
    first = str(text.first(ignore_nulls=True))
    if shape := re.match(r"[0-9]{4}([-/.])", first):
        return _parsed(text, shape[1].join(("%Y", "%m", "%d")), (*fixed_clock(first), *_ISO_CLOCKS))
    if shape := re.match(r"[0-9]{1,2}([-/.])[0-9]{1,2}\1[0-9]{4}", first):
        orders = {"day-first": ("%d", "%m", "%Y"), "month-first": ("%m", "%d", "%Y")}
        names = [options.dates] if options.dates else orders
        tried = (_parsed(text, shape[1].join(orders[name]), _CLOCKS) for name in names)
        found = [parsed for parsed in tried if parsed is not None]
        return found[0] if len(found) == 1 else None
    return None


def _instants(
    text: pl.Series, table: Table, options: Options, what: str, zones: pl.Series | None
) -> pl.Series:
    """Dates and times of day in any spelling, as UTC instants. `what` is their role, for a message."""
    if (parsed := _common(text, options)) is not None:
        return _in_utc(parsed, table, options, zones)
    local, offset = _spelled(text, table, options)
    wrong = local.is_null() & text.is_not_null()
    if wrong.all() or wrong.sum() > local.count():  # In a column of numbers, blame the cell that is not one.
        odd = text.cast(pl.Float64, strict=False).is_null() & text.is_not_null()
        wrong = odd if odd.any() else wrong
    table.refuse(
        wrong,
        text,
        f"has the {what} {{}}. Times must be all numbers, or all dates such as 2024-03-01 09:30, "
        f"2024-03-01T09:30+01:00 or 1 Mar 2024, with any zone as an offset. {_as_text(text)}",
    )
    unzoned = offset.is_null() & local.is_not_null()
    if not options.timezone and zones is None and (offset != 0).any():
        complaint = "has the time {} with no zone, among times with one. Name its zone with `timezone`."
        table.refuse(unzoned, text, complaint)
    zoned = (local - (offset * 60_000_000).cast(pl.Duration("us"))).cast(INSTANT)
    return _in_utc(local.set(~unzoned, None), table, options, zones).zip_with(unzoned, zoned)


def _spelled(text: pl.Series, table: Table, options: Options) -> tuple[pl.Series, pl.Series]:
    """The local time, null if it is none, and the zone's offset in minutes, null if none is given."""
    plain = text.str.to_lowercase().str.replace_all(r"\s{2,}|[^\S ]", " ")
    plain = plain.str.replace(_BASIC, "$1-$2-$3 $4:$5:$6").str.replace("(/[0-9]{4}):", "$1 ")
    plain = plain.str.replace(r"(:[0-9]{2}) ([0-9]{4}) ([-+][0-9]{4})$", "$1 $3 $2")  # As git writes it.
    clock = plain.str.extract_groups(_CLOCK).struct.unnest()
    hour, minute, second = (pl.col(name).cast(pl.Int64).fill_null(0) for name in ("hour", "minute", "second"))
    half = pl.col("half")
    valid = (hour <= pl.when(half.is_null()).then(23).otherwise(12)) & (minute < 60) & (second <= 60)
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    micro = pl.col("part").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    zone = pl.col("zh").cast(pl.Int64) * 60 + pl.col("zm").cast(pl.Int64).fill_null(0)
    ticks = pl.when(valid).then((hour * 3600 + minute * 60 + second) * 10**6 + micro)
    signed = pl.when(pl.col("sign") == "-").then(-zone).otherwise(zone)
    minutes = pl.coalesce(signed, pl.when(pl.col("utc").is_not_null()).then(0))
    since_midnight, offset = clock.select(clock=ticks.cast(pl.Duration("us")), offset=minutes)
    written = plain.str.replace(_CLOCK, "")
    if (written == "").all():  # Times of day alone are taken to be on one day.
        written = written.replace("", "1970-01-01")
    distinct = written.drop_nulls().unique(maintain_order=True)
    days = _days(distinct, written, text, table, options)
    return written.replace_strict(distinct, days, default=None) + since_midnight, offset


def _days(
    distinct: pl.Series, written: pl.Series, text: pl.Series, table: Table, options: Options
) -> pl.Series:
    """Each distinct date at midnight. Day-first or month-first must be given, or shown by some date."""
    dates = distinct.str.replace(_WEEKDAY, "").str.replace(r" ?\([a-z ]+\)$", "").str.strip_chars(" ,")
    either = dates.str.extract_groups(_EITHER_ORDER).struct.unnest()
    first, second = either["first"].cast(pl.Int64), either["second"].cast(pl.Int64)
    order = options.dates
    if order is None:
        order = "day-first" if (first > 12).any() else "month-first" if (second > 12).any() else None
    if order is None:
        doubtful = written.is_in(distinct.filter(first != second).implode())
        complaint = (
            "has the date {}, and no date in the column shows whether the day or the month comes first."
        )
        table.refuse(doubtful, text, complaint, {"dates": "day-first"}, {"dates": "month-first"})
    day, month = ("second", "first") if order == "month-first" else ("first", "second")
    found = either.select("year", month=month, day=day)
    for pattern in _DATES:
        parts = dates.str.extract_groups(f"^{pattern}$").struct.unnest()
        found = found.select(pl.col(name).fill_null(parts[name]) for name in found.columns)
    year = pl.col("year").cast(pl.Int64)
    year = pl.when(pl.col("year").str.len_bytes() == 2).then(1969 + (year + 31) % 100).otherwise(year)
    number = pl.col("month").str.head(3).replace({name: str(i + 1) for i, name in enumerate(_MONTHS)})
    iso = pl.concat_str(year, number, pl.col("day").fill_null("1"), separator="-")
    return found.select(iso.str.to_datetime("%Y-%m-%d", time_unit="us", strict=False)).to_series()
