"""The anomaly detector on a log that is still growing."""

from __future__ import annotations

from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl

from netstore.core.results import plain
from netstore.inference.anomalies.detector import Detector
from netstore.inference.anomalies.ranking import busy_span, period_seconds, usual_span, with_reasons
from netstore.networks import Interactions, concat, times
from netstore.stats.exploring.views import Calendar, elapsed_seconds

#: Unless it is given, the length of a period is chosen from this many rows.
DECIDING_ROWS = 1000
#: It is then the shortest of these in which at least `LEAST_ROWS` came on average, or else a day.
FEED_SPANS, LEAST_ROWS = ("1min", "10min", "1h"), 50


class Watch:
    """Takes a log in blocks, and gives the alarms of each period once it has ended.

    It holds only the open period's rows. A row that comes after its period has ended counts in the open one.

    Args:
        every: The length of a period. By default it is chosen from the first rows.
        timezone: The zone whose calendar the periods follow.
    """

    def __init__(self, every: times.Span | None = None, timezone: str | None = None) -> None:
        self.every, self._timezone = every, timezone
        self._detector: Detector | None = None
        self._blocks: list[Interactions] = []
        #: The start of the open period, and the time that the last block reached.
        self._open: Any = None
        self._reached: Any = None

    def add(self, block: Interactions) -> list[dict[str, Any]]:
        """Take the next rows, and return the new alarms as JSON, with the fields of `Anomalies.periods`."""
        if block.time is None or not block.rows:
            return []
        self._blocks.append(block)
        # One mistyped date must not end every period before it, so a small block needs the next to agree.
        reached, before = block.time[block.rows * 99 // 100 - 1 if block.rows > 1 else 0], self._reached
        self._reached = reached
        return self._close(reached if block.rows >= 100 or before is None else min(reached, before))

    def _close(self, now: Any) -> list[dict[str, Any]]:
        """Score the periods that end by this time."""
        if self.every is None and sum(block.rows for block in self._blocks) < DECIDING_ROWS:
            return []
        if self._detector is None:
            log = concat(self._blocks)
            self.every, self._open = self.every or _feed_span(log), log.time_range[0]
            # A scenario has turned "1d" into seconds, and its days must still begin at midnight.
            if isinstance(self.every, int | float) and times.is_unix_seconds(*log.time_range):
                self.every = timedelta(seconds=self.every)
            self._detector = Detector(period_seconds(self.every, *log.time_range))
        assert self.every is not None
        bounds, _ = times.periods(pl.Series([self._open, max(now, self._open)]), self.every, self._timezone)
        if len(bounds) < 2:
            return []
        log = concat(self._blocks)
        assert log.time is not None
        period = np.maximum(bounds.search_sorted(log.time, "right").to_numpy().astype(np.int64) - 1, 0)
        ended, calendar = period < len(bounds) - 1, Calendar.of(log, self._timezone)
        first, clock = self._detector.periods, calendar.local_seconds(bounds[:-1])
        alarms = self._detector.update(log.take(ended), period[ended], clock).alarms
        self._blocks, self._open = [log.take(~ended)], bounds[-1]
        return plain(with_reasons(alarms.with_columns(pl.col("period") - first), bounds, log.vertices))


def _feed_span(log: Interactions) -> times.Span:
    if elapsed_seconds(*log.time_range) is None:
        return usual_span(log)
    return busy_span(log, FEED_SPANS, LEAST_ROWS) or "1d"
