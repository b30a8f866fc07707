"""The periods and the vertices of a log that were least expected."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.core.results import NOT_IN_JSON, Result, counted, format_number
from netstore.inference.anomalies.detector import ACTIVITY, ALARM_RATE, Detector, Scores
from netstore.networks import Interactions, Network, Vertices, times
from netstore.networks.columns import INSTANT
from netstore.stats.exploring.views import Calendar, as_interactions, elapsed_seconds

#: The default period is a day, or the longest shorter one that gives at least `LEAST_PERIODS`.
USUAL_SPANS, LEAST_PERIODS = ("1mo", "1w", "1d", "1h", "10min", "1min", "1s"), 30
#: A log with fewer rows a day than this is cut into weeks or months instead.
LEAST_ROWS = 2
#: A score is an incident if one as high would come in about this share of the logs in which nothing happens.
INCIDENT_LEVEL = 0.05


@dataclass(frozen=True, kw_only=True)
class Anomalies(Result):
    """The result of `anomalies`.

    Attributes:
        every: The length of a period.
        scored: The number of periods that were scored, which leaves out the first few.
        alarms: In how many of them a monitor would have raised an alarm.
        periods: The most surprising periods. Each has its `start` and `end`, the `signal` that stood out with
            its `observed` and `expected` values, the `reason` in words, and a `score`, which is -log10 of the
            probability of such a value by the log's own past.
        vertices: The same for single vertices, each in its most surprising period.
        incidents: Those of both lists that stand out even allowing for how many were scored (by Bonferroni's
            rule at 5%), highest first, with one for each period.
        history: Each period's `start` and `interactions`, and the top score of the `period` and a `vertex`.
        scores: The scores of every period, and of every vertex in every period in which it was active.

    Examples:
        >>> days = [day for day in range(40) for _ in range(50 if day == 30 else 5)]
        >>> found = anomalies(Interactions.from_lists(["ab"] * len(days), time=days), 1)
        >>> found.incidents["start"].to_list()
        [30]
    """

    every: str
    scored: int
    alarms: int
    periods: pl.DataFrame
    vertices: pl.DataFrame
    incidents: pl.DataFrame
    history: pl.DataFrame = field(repr=False, metadata=NOT_IN_JSON)
    scores: Scores = field(repr=False, metadata=NOT_IN_JSON)
    calendar: Calendar = field(repr=False, metadata=NOT_IN_JSON)

    def in_words(self, rows: pl.DataFrame) -> list[str]:
        """Each of some rows as "on 2025-02-19, 'ann' had 70 interactions; 1.8 expected"."""
        when = "on" if self.every == "1d" else f"in the {self.every} from"
        when = "in the period from" if self.every[-1].isdigit() else when
        # The other periods decide whether a start at midnight is shown with its hour.
        starts = self.calendar.as_text(pl.concat([rows["start"], self.history["start"]]))[: rows.height]
        return [
            f"{when} {start}, {reason if vertex is None else f'{vertex!r} had {reason}'}"
            for start, vertex, reason in zip(starts, rows["vertex"], rows["reason"], strict=True)
        ]

    def sentences(self) -> list[str]:
        top = {"period": self.periods, "vertex": self.vertices}
        said = [
            f"The most surprising {of}: {self.in_words(rows)[0]}." for of, rows in top.items() if rows.height
        ]
        return [
            " ".join(said) + " Among so many, that could be chance." * self.incidents.is_empty(),
            f"Of {counted(self.scored, 'period')} of {self.every}, {self.alarms:,} would have raised an "
            f"alarm. About {ALARM_RATE:.0%} do when nothing changes.",
            "A score of 3 means once in 1,000. To see a period's rows, pass its start as `since` and its "
            "end as `before`.",
        ]

    def to_frame(self) -> pl.DataFrame:
        both = pl.concat([self.periods, self.vertices])
        shown = (self.calendar.readable(both[name]) for name in ("start", "end"))
        return both.select(*shown, "vertex", pl.col("score").round(1), "reason")


def anomalies(
    network: Network, every: times.Span | None = None, *, top: int = 10, timezone: str | None = None
) -> Anomalies:
    """Rank periods and vertices by how unlikely they were, given all that came before.

    A period is judged on its interactions, new and repeated ties, new vertices, triangles of new ties, and
    the rows' attributes, against forecasts that follow the trend and the daily and weekly cycles. A vertex is
    judged on its interactions, new contacts and triangles, against its own past. Each error is scored
    against the earlier errors of its kind, so a log that is always erratic has few surprises.

    Args:
        network: A log with times, or a history, whose spells count when they begin.
        every: The length of a period, such as "1d". By default a day, or less for a short log.
        top: How many periods, and how many vertices, to list.
        timezone: The zone whose calendar the periods follow. The default is UTC.

    Returns:
        The periods and the vertices, most surprising first, each with its reason.

    Raises:
        InputError: If the network has no times, or too few periods to learn from.

    Examples:
        >>> days = [day for day in range(40) for _ in range(50 if day == 30 else 5)]
        >>> anomalies(Interactions.from_lists(["ab"] * len(days), time=days), 1).periods["start"][0]
        30
    """
    log = as_interactions(network, "A search for anomalies")
    if log.time is None:
        raise InputError("A search for anomalies needs a network with times, and this one has none.")
    if top < 1:
        raise InputError(f"`top` is {top}; it must be at least 1.")
    every = usual_span(log) if every is None else every
    starts, period = times.periods(log.time, every, timezone)
    detector = Detector(period_seconds(every, *log.time_range))
    if len(starts) <= detector.warm_up + 1:
        detector = Detector(None)  # A log of one day is too short for a daily cycle.
    if len(starts) <= detector.warm_up + 1:
        raise InputError(
            f"There are {counted(len(starts), 'period')} of {every}, and the first {detector.warm_up} "
            "only teach what is usual. Give a shorter `every`."
        )
    calendar = Calendar.of(network, timezone)
    scores = detector.update(log, period, calendar.local_seconds(starts))
    if scores.periods.is_empty():
        raise InputError(
            "The log starts on a weekend and ends on its first working day, so there is no earlier working "
            "day to compare that one with. Search the weekend or the working day alone."
        )
    # The log ends within its last period, so a low count there is no surprise.
    cut_short = (pl.col("period") == len(starts) - 1) & pl.col("signal").str.starts_with("few ")
    periods = scores.periods.filter(~cut_short).with_columns(vertex=pl.lit(None, pl.Int32))
    end = _period_end(starts[-1:], times.span_in(every, *log.time_range), calendar)
    bounds = pl.concat([starts, end.cast(starts.dtype)])
    vertices = scores.vertices.unique("vertex", keep="first", maintain_order=True).head(top)
    leading = (
        with_reasons(periods.top_k(top, by="score").sort("score", descending=True), bounds, log.vertices),
        with_reasons(vertices, bounds, log.vertices, name_vertex=False),
    )
    incidents = pl.concat(
        rows.filter(pl.col("score") >= np.log10(2 * max(scored.height, 1) / INCIDENT_LEVEL))
        for rows, scored in zip(leading, (scores.periods, scores.vertices), strict=True)
    )
    interactions = np.bincount(period, log.weights, len(starts))
    highest = {"period": _highest(periods, len(starts)), "vertex": _highest(scores.vertices, len(starts))}
    return Anomalies(
        every=str(every),
        scored=scores.periods.height,
        alarms=scores.alarms.filter(~cut_short).height,
        periods=leading[0],
        vertices=leading[1],
        incidents=incidents.sort("score", descending=True).unique("start", keep="first", maintain_order=True),
        history=pl.DataFrame({"start": starts, "interactions": interactions, **highest}),
        scores=scores,
        calendar=calendar,
    )


def _period_end(start: pl.Series, width: float, calendar: Calendar) -> pl.Series:
    """The end of a period. One of whole days or months follows the calendar, whose lengths vary."""
    if calendar.readable(start).dtype != pl.Date or (width % times.DAY and width % times.MONTH):
        return start + (timedelta(seconds=width) if start.dtype == INSTANT else width)
    length = f"{width // times.DAY:.0f}d" if width % times.MONTH else f"{width // times.MONTH:.0f}mo"
    end = calendar.local(start).dt.offset_by(length)
    return end if start.dtype == INSTANT else end.dt.epoch("s")


def _highest(scores: pl.DataFrame, periods: int) -> np.ndarray:
    """The highest score in each period, or 0 where there is none."""
    highest = np.zeros(periods)
    np.maximum.at(highest, scores["period"].to_numpy(), scores["score"].to_numpy())
    return highest


def usual_span(log: Interactions) -> times.Span:
    """A day if the log is long and busy enough, and otherwise a round length that suits it."""
    first, last = log.time_range
    if (seconds := elapsed_seconds(first, last)) is not None:
        spans = USUAL_SPANS[USUAL_SPANS.index(busy_span(log, ("1d", "1w"), LEAST_ROWS) or "1mo") :]
        return next((s for s in spans if seconds >= LEAST_PERIODS * times.span_in(s, first, last)), "1s")
    periods = min(max(log.rows // 100, LEAST_PERIODS), 200)
    length = max((last - first) / periods, 1 if isinstance(first, int) else 1e-300)
    power = 10 ** int(np.floor(np.log10(length)))
    return max(power * digit for digit in (1, 2, 5) if power * digit <= length)


def busy_span(log: Interactions, spans: tuple[str, ...], rows: int) -> str | None:
    """The first of some durations in which a log of dates has so many rows on average, if there is one."""
    seconds = elapsed_seconds(*log.time_range) or 0
    return next((s for s in spans if log.rows * times.span_in(s, *log.time_range) >= rows * seconds), None)


def period_seconds(every: times.Span, first: Any, last: Any) -> float | None:
    """The length of a period in seconds, or None if the times have no known unit."""
    duration = isinstance(times.parse_duration(every) if isinstance(every, str) else every, timedelta)
    known = duration or elapsed_seconds(first, last) is not None
    return float(times.span_in(every, first, last)) if known else None


def with_reasons(
    scores: pl.DataFrame, bounds: pl.Series, vertices: Vertices, name_vertex: bool = True
) -> pl.DataFrame:
    """Add times, names and reasons to scores. Period `i` runs from `bounds[i]` to the next bound."""
    names, reasons = vertices.names.gather(scores["vertex"]), []
    signals = scores.select("signal", "observed", "expected")
    for name, signal, observed, expected in zip(names, *signals, strict=True):
        if signal.startswith(("mean of", "share of")):
            reason = f"the {signal} was {observed:.3g}; {expected:.3g} expected"
        elif signal == ACTIVITY:
            reason = f"the typical vertex was {np.exp(observed - expected):.1f} times as active as usual"
        else:
            about = format_number(round(expected) if expected >= 10 else round(expected, 1))
            what = signal.removeprefix("few ")
            what = re.sub(r"s\b", "", what.replace("vertices", "vertex"), count=1) if observed == 1 else what
            reason = f"{round(observed):,} {what}; {about} expected"
        reasons.append(f"{name!r} had {reason}" if name_vertex and name is not None else reason)
    return scores.select(
        "score",
        *signals,
        vertex=names,
        start=bounds.gather(scores["period"]),
        end=bounds.gather(scores["period"] + 1),
        reason=pl.Series(reasons, dtype=pl.String),
    )
