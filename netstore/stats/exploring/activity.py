"""Activity in consecutive periods."""

import math
from dataclasses import dataclass, field
from datetime import date, timedelta

import numpy as np
import polars as pl

from netstore.core.errors import InputError, choose
from netstore.core.results import NOT_IN_JSON, Result, counted, format_number
from netstore.networks import History, Interactions, Network, times
from netstore.numerics import ragged
from netstore.stats.exploring.views import Calendar, as_log, categories, in_second_mode, row_noun
from netstore.stats.ties import tie_keys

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
    """

    every: str
    by: str | None
    unit: str
    periods: pl.DataFrame
    calendar: Calendar = field(repr=False, metadata=NOT_IN_JSON)

    @property
    def period_name(self) -> str:
        """A period in words, such as "week"."""
        return _USUAL_SPANS.get(self.every, f"period of {self.every}")

    def sentences(self) -> list[str]:
        totals = self.periods.group_by("start", maintain_order=True).agg(
            pl.sum("interactions", "new_vertices")
        )
        starts, counts, newcomers = totals
        if totals.height == 1:
            return [f"Everything lies in one {self.period_name}, from {self.calendar.spelled(starts)[0]}."]
        given = self.unit == "spell"  # The first period also holds the spells that were there from the start.
        peak, middle = given + (counts[int(given) :].arg_max() or 0), totals.height // 2
        busiest, halfway = self.calendar.spelled(starts)[peak], self.calendar.spelled(starts)[middle]
        said = f"The busiest {self.period_name} is the one from {busiest}"
        if self.by is None:
            median = format_number(counts.median())
            said += f", with {counted(counts[peak], self.unit)} against a median of {median}"
        late, new = (each.to_numpy()[middle:].sum() / max(int(each.sum()), 1) for each in (counts, newcomers))
        empty = f", and {(counts == 0).sum():,} of them had none" if (counts == 0).any() else ""
        return [
            f"{said}.",
            f"There are {totals.height:,} periods{empty}. From {halfway} on came "
            f"{late:.0%} of the {self.unit}s and "
            f"{new:.0%} of the new vertices.",
        ]

    def to_frame(self) -> pl.DataFrame:
        return self.periods.with_columns(self.calendar.shown(self.periods["start"]))


def timeline(
    network: Network, every: times.Span | None = None, *, by: str | None = None, timezone: str | None = None
) -> Timeline:
    """Count interactions, active vertices, new vertices and new ties in consecutive periods.

    Periods of dates start on calendar boundaries, and empty ones are included. A new tie is an edge,
    hyperedge or path whose members were not seen together in that way before.

    Args:
        network: A log with times, or a history, whose spells are counted when they begin.
        every: The length of a period, such as "1d" or "1mo", or a number in the units of the times. The
            default gives up to 120 periods.
        by: An attribute of the rows or of the vertices, to count each of its values apart. With a vertex
            attribute, an interaction counts once for each value among its members.
        timezone: The zone whose calendar the periods follow. The default is UTC.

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
    log = as_log(network, "A timeline")
    if log.time is None:
        raise InputError("A timeline needs a network with times, and this one has none.")
    every = _usual_span(*network.time_range) if every is None else every
    starts, period = log_periods(network, log.time, every, timezone)
    if by is None:
        table = pl.DataFrame(
            {"start": starts} | _activity(log, period, np.repeat(period, log.sizes), len(starts))
        )
    else:
        table = _by_attribute(log, starts, period, by)
    if isinstance(network, History) and by is None:
        begun, ended = table["interactions"].cum_sum(), network.end.drop_nulls().sort()
        table = table.with_columns(present=begun - ended.cast(starts.dtype).search_sorted(starts, "right"))
    calendar = Calendar.of(network, timezone)
    return Timeline(every=str(every), by=by, unit=row_noun(network), periods=table, calendar=calendar)


def log_periods(
    network: Network, time: pl.Series, every: times.Span, timezone: str | None
) -> tuple[pl.Series, np.ndarray]:
    """The start of each period, and each row's period. A history's periods cover all of its observation."""
    if not isinstance(network, History):
        starts, period = times.periods(time, every, timezone)
    else:
        first, last = pl.concat([time[:1], network.times[:1]]), pl.concat([time[-1:], network.times[-1:]])
        starts, period = times.periods(pl.concat([first.sort()[:1], time, last.sort()[1:]]), every, timezone)
        period = period[1:-1]
    return starts.alias("start"), period.astype(np.int32)


def _usual_span(first: date | float, last: date | float) -> times.Span:
    """A round length that cuts the times into at most `_USUAL_PERIODS` periods."""
    length = last - first  # type: ignore[operator]
    if isinstance(length, timedelta) or times.is_unix_seconds(first, last):
        least = (length.total_seconds() if isinstance(length, timedelta) else length) / _USUAL_PERIODS
        return next(span for span in _USUAL_SPANS if times.span_in(span, first, last) >= least)
    least = max(length / _USUAL_PERIODS, 1 if isinstance(length, int) or not length else 0)
    power = 10 ** math.floor(math.log10(least))
    return next(power * digit for digit in (1, 2, 5, 10) if power * digit >= least)


def _by_attribute(log: Interactions, starts: pl.Series, period: np.ndarray, by: str) -> pl.DataFrame:
    """The activity of each value of an attribute in each period. Missing values are the last group."""
    attributes = log.vertices.attributes.to_dict() | log.attributes.to_dict()
    if not attributes:
        raise InputError(f"The network has no attributes, so no {by!r}.")
    values, group = categories(choose(attributes, by, "attribute"))
    if (group < 0).any():
        values, group = values.extend_constant(None, 1), np.where(group < 0, len(values), group)
    if (size := len(starts) * len(values)) > times.MAX_PERIODS:
        raise InputError(
            f"{by!r} has {len(values):,} values, which gives {size:,} rows, past the limit of "
            f"{times.MAX_PERIODS:,}. Give a longer `every`."
        )
    cell, rows = period.astype(np.int64) * len(values), None
    if by in log.attributes:
        cell += group
        member_cell = np.repeat(cell, log.sizes)
    else:
        member_cell = np.repeat(cell, log.sizes) + group[log.members]
        rows, cell = ragged.key_pairs(ragged.distinct(ragged.pair_keys(log.member_rows, member_cell, True)))
    grid = starts.to_frame().join(values.to_frame("group"), how="cross", maintain_order="left_right")
    return grid.with_columns(**_activity(log, cell, member_cell, size, rows))


def _activity(
    log: Interactions, cell: np.ndarray, member_cell: np.ndarray, size: int, rows: np.ndarray | None = None
) -> dict[str, np.ndarray]:
    """The counts in each of `size` cells, given the cell of each row (or of each of `rows`) and member."""
    novel = pl.Series(tie_keys(log)).is_first_distinct().to_numpy()
    weights = None if log.count is None else log.weights
    if rows is not None:
        novel, weights = novel[rows], log.weights[rows]
    counts = {"interactions": np.bincount(cell, weights, size).astype(np.int64)}
    active, active_cell = ragged.key_pairs(ragged.distinct(ragged.pair_keys(log.members, member_cell, True)))
    first = np.full(len(log.vertices), len(log.members), np.uint32)
    np.minimum.at(first, log.members, np.arange(len(log.members), dtype=np.uint32))
    seen = np.flatnonzero(log.degrees)
    new_cell = member_cell[first[seen]]
    counts["vertices"] = np.bincount(active_cell, minlength=size)
    counts["new_vertices"] = np.bincount(new_cell, minlength=size)
    counts["new_ties"] = np.bincount(cell[novel], minlength=size)
    if (second := in_second_mode(log)) is not None:
        for mode, chosen in zip(log.modes or (), (~second, second), strict=True):
            counts[f"vertices_{mode}"] = np.bincount(active_cell[chosen[active]], minlength=size)
            counts[f"new_vertices_{mode}"] = np.bincount(new_cell[chosen[seen]], minlength=size)
    return counts
