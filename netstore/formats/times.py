"""Times as people and programs spell them."""

import re
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import polars as pl

from netstore.core.errors import InputError
from netstore.formats import cells
from netstore.formats.options import Options
from netstore.formats.table import DROP, Table
from netstore.networks.columns import INSTANT

#: The commonest spellings, which Polars' own parser takes in one pass. Others go through the patterns below.
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S%.f", " %I:%M %p", " %I:%M:%S %p")
_ISO_CLOCKS = (*_CLOCKS, "T%H:%M:%S%.f%#z", "T%H:%M:%S%.f", " %H:%M:%S%.f%#z")
#: A clock of one length throughout, with no zone or in UTC. Polars takes that several times faster.
_FIXED_CLOCK = re.compile(r"([T ])[0-9:]{8}(?:\.([0-9]{3}|[0-9]{6}|[0-9]{9}))?(Z|\+00:00|\+00| UTC|)$")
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
_BASIC = r"^([0-9]{4})([0-9]{2})([0-9]{2})t([0-9]{2})([0-9]{2})([0-9]{2})"


def times(column: pl.Series, table: Table, options: Options, what: str = "time") -> pl.Series:
    """Whole numbers, real numbers or UTC instants. Only an `end` may be blank."""
    if column.dtype.is_float():
        column = column.fill_nan(None)
    elif not (column.dtype.is_numeric() or column.dtype.is_temporal()) or column.dtype == pl.Time:
        column = cells.names(column, table)
    if what != "end":
        table.refuse(column.is_null(), column, f"has no {what}. {DROP} {_as_text(column)}")
    elif column.dtype == pl.String:
        column = column.replace(["NA", "Inf", "inf", "Infinity"], None)
    if column.dtype == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    if column.dtype.is_temporal():
        return _in_utc(
            column if column.dtype == pl.Datetime else column.cast(pl.Datetime("us")), table, options
        )
    values = column if column.dtype.is_numeric() else cells.numbers(column, table, options)
    if values is None:
        return _instants(column, table, options, what)
    if what == "end" and values.dtype.is_float():
        values = values.replace(float("inf"), None)
    table.refuse(~values.cast(pl.Float64).is_finite(), column, f"has the {what} {{}}, which is not finite.")
    return values


def _as_text(column: pl.Series) -> str:
    return f"To keep the column as an attribute, call it +{column.name} in --columns."


def _in_utc(local: pl.Series, table: Table, options: Options) -> pl.Series:
    if options.timezone and getattr(local.dtype, "time_zone", None) is None:
        try:
            zone = ZoneInfo(options.timezone).key
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise InputError(
                f"There is no time zone {options.timezone!r}. Give one like Europe/Paris."
            ) from None
        zoned = local.dt.replace_time_zone(zone, ambiguous="null", non_existent="null")
        complaint = f"has the time {{}}, which clocks in {zone} skipped or showed twice. Add its offset."
        table.refuse(zoned.is_null() & local.is_not_null(), local, complaint)
        local = zoned
    return local.cast(INSTANT)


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


def fixed_clock(time: str) -> list[str]:
    """The quick spelling of an ISO time's clock, if it has one."""
    if found := _FIXED_CLOCK.search(time):
        between, fraction, zone = found.groups()
        return [f"{between}%H:%M:%S" + (f".%{len(fraction)}f" if fraction else "") + zone]
    return []


def _common(text: pl.Series, options: Options) -> pl.Series | None:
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


def _instants(text: pl.Series, table: Table, options: Options, what: str) -> pl.Series:
    if (parsed := _common(text, options)) is not None:
        return _in_utc(parsed, table, options)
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
    if not options.timezone and (offset != 0).any():
        complaint = "has the time {} with no zone, among times with one. Name its zone, as in --timezone UTC."
        table.refuse(unzoned, text, complaint)
    zoned = (local - (offset * 60_000_000).cast(pl.Duration("us"))).cast(INSTANT)
    return _in_utc(local.set(~unzoned, None), table, options).zip_with(unzoned, zoned)


def _spelled(text: pl.Series, table: Table, options: Options) -> tuple[pl.Series, pl.Series]:
    """The local time, null if it is none, and the zone's offset in minutes, null if none is given."""
    plain = text.str.to_lowercase().str.replace_all(r"\s{2,}|[^\S ]", " ")
    plain = plain.str.replace(_BASIC, "$1-$2-$3 $4:$5:$6").str.replace("(/[0-9]{4}):", "$1 ")
    clock = plain.str.extract_groups(_CLOCK).struct.unnest()
    hour, minute, second = (pl.col(name).cast(pl.Int64).fill_null(0) for name in ("hour", "minute", "second"))
    half = pl.col("half")
    valid = (hour <= pl.when(half.is_null()).then(23).otherwise(12)) & (minute < 60) & (second <= 60)
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    micro = pl.col("part").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    zone = pl.col("zh").cast(pl.Int64) * 60 + pl.col("zm").cast(pl.Int64).fill_null(0)
    since_midnight, offset = clock.select(
        clock=pl.when(valid)
        .then((hour * 3600 + minute * 60 + second) * 10**6 + micro)
        .cast(pl.Duration("us")),
        offset=pl.coalesce(
            pl.when(pl.col("sign") == "-").then(-zone).otherwise(zone),
            pl.when(pl.col("utc").is_not_null()).then(0),
        ),
    )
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
    dates = distinct.str.replace(_WEEKDAY, "").str.replace(r" ?\([a-z]+\)$", "").str.strip_chars(" ,")
    either = dates.str.extract_groups(_EITHER_ORDER).struct.unnest()
    first, second = either["first"].cast(pl.Int64), either["second"].cast(pl.Int64)
    order = options.dates
    if order is None:
        order = "day-first" if (first > 12).any() else "month-first" if (second > 12).any() else None
    if order is None:
        table.refuse(
            written.is_in(distinct.filter(first != second).implode()),
            text,
            "has the date {}, and no date in the column shows whether the day or the month comes first. "
            "Pass --dates day-first or --dates month-first.",
        )
    day, month = ("second", "first") if order == "month-first" else ("first", "second")
    spellings = [dates.str.extract_groups(f"^{pattern}$").struct.unnest() for pattern in _DATES]
    found = either.select("year", month=month, day=day)
    for parts in spellings:
        found = found.select(pl.col(name).fill_null(parts[name]) for name in found.columns)
    year = pl.col("year").cast(pl.Int64)
    year = pl.when(pl.col("year").str.len_bytes() == 2).then(1969 + (year + 31) % 100).otherwise(year)
    number = pl.col("month").str.head(3).replace({name: str(i + 1) for i, name in enumerate(_MONTHS)})
    iso = pl.concat_str(year, number, pl.col("day").fill_null("1"), separator="-")
    return found.select(iso.str.to_datetime("%Y-%m-%d", time_unit="us", strict=False)).to_series()
