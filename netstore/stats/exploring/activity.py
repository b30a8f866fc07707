"""Activity in consecutive periods."""

import math
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from netstore.core.errors import InputError, choose
from netstore.core.results import NOT_IN_JSON, Result, counted, format_number
from netstore.networks import History, Interactions, Network, columns, times
from netstore.scans import Log, Scan, grouped, network_or_scan, summarise
from netstore.stats.exploring.period_counts import period_counts
from netstore.stats.exploring.views import Calendar, as_log_or_scan, categories, elapsed_seconds, row_noun

#: The default period is the shortest usual one that gives at most this many.
_USUAL_PERIODS = 120
_USUAL_SPANS = {
    "1s": "second",
    "1min": "minute",
    "10min": "10-minute period",
    "1h": "hour",
    "6h": "6-hour period",
    "1d": "day",
    "1w": "week",
    "1mo": "month",
    "1y": "year",
    "100y": "century",
}


@dataclass(frozen=True, kw_only=True)
class Timeline(Result):
    """The result of `timeline`.

    Attributes:
        every: The length of a period.
        unit: What `interactions` counts: interactions, or a history's spells that begin in the period.
        periods: `start`, `interactions`, the active `vertices`, and the `new_vertices` and `new_ties` that
            were not seen before. With `by` there is a row for each `group` in each period. Two-mode data add
            the vertices and new vertices of each mode, and a history the spells that are `present`.

    Examples:
        >>> timeline(Interactions.from_lists(["ab", "bc"], time=[0, 25]), 10).periods["start"].to_list()
        [0, 10, 20]
    """

    every: str
    by: str | None
    unit: str
    periods: pl.DataFrame
    notes: tuple[str, ...] = ()
    calendar: Calendar = field(repr=False, metadata=NOT_IN_JSON)

    @property
    def period_name(self) -> str:
        """A period in words, such as "week"."""
        return _USUAL_SPANS.get(self.every, f"period of {self.every}")

    def sentences(self) -> list[str]:
        by_period = self.periods.group_by("start", maintain_order=True)
        totals = by_period.agg(pl.sum("interactions", "new_vertices"))
        starts, counts, newcomers = self.calendar.as_text(totals["start"]), *totals.drop("start")
        if totals.height == 1:
            return [f"Everything lies in one {self.period_name}, from {starts[0]}."]
        # A history's first period also holds the spells that were there from the start.
        skipped = int(self.unit == "spell")
        peak, middle = skipped + (counts[skipped:].arg_max() or 0), totals.height // 2
        said = f"The busiest {self.period_name} is the one from {starts[peak]}"
        if self.by is None:
            median = format_number(counts.median())
            said += f", with {counted(counts[peak], self.unit)} against a median of {median}"
        late, new = (each.to_numpy()[middle:].sum() / max(int(each.sum()), 1) for each in (counts, newcomers))
        empty = f", and {(counts == 0).sum():,} of them had none" if (counts == 0).any() else ""
        return [
            f"{said}.",
            f"There are {totals.height:,} periods{empty}. From {starts[middle]} on came {late:.0%} of the "
            f"{self.unit}s and {new:.0%} of the new vertices.",
            *self.notes,
        ]

    def to_frame(self) -> pl.DataFrame:
        return self.periods.with_columns(self.calendar.readable(self.periods["start"]))


def timeline(
    network: Network | Scan | pl.LazyFrame,
    every: times.Span | None = None,
    *,
    by: str | None = None,
    timezone: str | None = None,
    max_ties: int = 20_000_000,
) -> Timeline:
    """Count interactions, active vertices, new vertices and new ties in consecutive periods.

    Periods of dates start on calendar boundaries, and empty ones are included. A new tie is an edge,
    hyperedge or path whose members were not seen together in that way before.

    Args:
        network: A log or scan with times, or a history, whose spells are counted when they begin.
        every: The length of a period, such as "1d" or "1mo", or a number in the units of the times. The
            default gives up to 120 periods.
        by: An attribute of the rows or of the vertices, to count each of its values apart. With a vertex
            attribute, an interaction counts once for each value among its members.
        timezone: The zone whose calendar the periods follow. The default is UTC.
        max_ties: If a scan has more distinct ties than this, the new ones are estimated from so many.

    Returns:
        One row for each period, in time order.

    Raises:
        InputError: If the network has no times, the attribute is unknown, or there would be over a million
            rows.

    Examples:
        >>> log = Interactions.from_lists(["ab", "bc"], time=[0, 25])
        >>> timeline(log, 10).periods.select("interactions", "new_vertices").rows()
        [(1, 2), (0, 0), (1, 1)]
    """
    network = network_or_scan(network, "A timeline")
    log = as_log_or_scan(network, "A timeline")
    tie_share = min(max_ties / log.tie_count, 1) if isinstance(log, Scan) else 1
    if log.time_range[0] is None:
        raise InputError("A timeline needs a network with times, and this one has none.")
    every = _usual_span(*network.time_range) if every is None else every
    starts = log_periods(network, columns.time_column(log.time_range), every, timezone)[0]
    values = None if by is None else _values(log, by, len(starts))
    table = starts.to_frame()
    if values is not None:
        table = table.join(values.to_frame("group"), how="cross", maintain_order="left_right")
    table = table.with_columns(**period_counts(log, starts, values, tie_share))
    notes = [f"New ties are estimated from {tie_share:.2%} of the ties, chosen at random."] * (tie_share < 1)
    if isinstance(network, History) and by is None:
        begun, ended = table["interactions"].cum_sum(), network.end.drop_nulls().sort()
        table = table.with_columns(present=begun - ended.cast(starts.dtype).search_sorted(starts, "right"))
    calendar = Calendar.of(network, timezone)
    return Timeline(
        every=str(every), by=by, unit=row_noun(network), periods=table, notes=tuple(notes), calendar=calendar
    )


def log_periods(
    network: Network | Scan, time: pl.Series, every: times.Span, timezone: str | None
) -> tuple[pl.Series, np.ndarray]:
    """The start of each period, and each row's period. A history's periods cover all of its observation."""
    if not isinstance(network, History):
        starts, period = times.periods(time, every, timezone)
    else:
        first, last = pl.concat([time[:1], network.times[:1]]), pl.concat([time[-1:], network.times[-1:]])
        starts, period = times.periods(pl.concat([first.sort()[:1], time, last.sort()[1:]]), every, timezone)
        period = period[1:-1]
    return starts.alias("start"), period.astype(np.int32)


def _usual_span(first: Any, last: Any) -> times.Span:
    """A round length that cuts the times into at most `_USUAL_PERIODS` periods."""
    if (seconds := elapsed_seconds(first, last)) is not None:
        return next(s for s in _USUAL_SPANS if times.span_in(s, first, last) >= seconds / _USUAL_PERIODS)
    length = last - first
    least = max(length / _USUAL_PERIODS, 1 if isinstance(length, int) or not length else 0)
    power = 10 ** math.floor(math.log10(least))
    return next(power * digit for digit in (1, 2, 5, 10) if power * digit >= least)


def _values(log: Log, by: str, periods: int) -> pl.Series:
    """An attribute's distinct values in order, under its name. A missing value comes last."""
    attributes = log.vertices.attributes.to_dict() | log.attributes.to_dict()
    if not attributes:
        raise InputError(f"The network has no attributes, so no {by!r}.")
    column = choose(attributes, by, "attribute")
    if by in log.attributes:
        column = summarise(log, partial(_distinct, by), {"values": grouped([by])})["values"].to_series()
    values, places = categories(column)
    values = values.extend_constant(None, 1) if (places < 0).any() else values
    if (size := periods * len(values)) > times.MAX_PERIODS:
        raise InputError(
            f"{by!r} has {len(values):,} values, which gives {size:,} rows, past the limit of "
            f"{times.MAX_PERIODS:,}. Give a longer `every`."
        )
    return values


def _distinct(by: str, log: Interactions, block: int) -> dict[str, pl.DataFrame]:
    """The distinct values of a row attribute in one block."""
    return {"values": log.attributes.get_column(by, default=pl.Series(by, [None])).unique().to_frame()}
