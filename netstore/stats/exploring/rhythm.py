"""How a log's activity follows the hours of the day and the days of the week."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.core.results import Result
from netstore.networks import Network
from netstore.stats.exploring.views import Calendar, as_interactions, elapsed_seconds

#: The busy hours are the shortest run that holds this share of the interactions.
BUSY_SHARE = 0.8
#: A daily rhythm needs that run to be no longer than this. Even activity gives 20 hours.
_MOST_BUSY_HOURS = 16
#: It also needs this correlation between the hours of odd and of even days, which one burst does not give.
_LEAST_CORRELATION = 0.6
#: A weekend is called quiet or busy from this factor on, if four weeks in five agree.
_WEEKEND_FACTOR = 1.5


@dataclass(frozen=True, kw_only=True)
class Rhythm(Result):
    """The daily and weekly cycles of a log.

    Attributes:
        hours: The share of the interactions in each hour of the day, from midnight.
        busy_from, busy_until: The hours at which the shortest run with 80% of the interactions begins and
            ends. None unless the log has a daily rhythm.
        weekend: The interactions of a Saturday or Sunday over those of another day, in the median week. None
            unless it is far from 1, and on the same side in most of at least three whole weeks.
        timezone: The zone of the hours and days.

    Examples:
        >>> from netstore import Interactions
        >>> int(rhythm(Interactions.from_lists(["ab"], time=[1_700_038_800])).hours.argmax())
        9
    """

    hours: np.ndarray
    busy_from: int | None
    busy_until: int | None
    weekend: float | None
    timezone: str

    def sentences(self) -> list[str]:
        said = []
        if self.busy_from is not None and self.busy_until is not None:
            length = (self.busy_until - self.busy_from) % 24
            share = np.roll(self.hours, -self.busy_from)[:length].sum()
            hours = f"{self.busy_from:02}:00 and {self.busy_until:02}:00 {self.timezone}"
            said.append(f"{share:.0%} of the activity falls between {hours}")
        if self.weekend is not None:
            amount = f"{self.weekend:.0%}" if self.weekend < 1 else f"{self.weekend:.1f} times"
            said.append(f"a weekend day has {amount} as much as a weekday")
        return [f"There is a rhythm: {', and '.join(said)}."] if said else []

    def to_frame(self) -> pl.DataFrame:
        return pl.DataFrame({"hour": range(24), "share": self.hours})


def rhythm(network: Network, timezone: str | None = None) -> Rhythm:
    """Find the busy hours of the day, and whether weekends differ.

    Args:
        network: A log with times, or a history, whose spells count when they begin.
        timezone: The zone of the hours and days. The default is UTC.

    Returns:
        The share of each hour, and the busy hours and the weekend's activity if they stand out.

    Raises:
        InputError: If the times are not dates or Unix seconds.

    Examples:
        >>> from netstore import Interactions
        >>> nine = [1_700_038_800 + 86_400 * day + 3600 * hour for day in range(6) for hour in (0, 1)]
        >>> print(*rhythm(Interactions.from_lists(["ab"] * 12, time=nine)).sentences())
        There is a rhythm: 100% of the activity falls between 09:00 and 11:00 UTC.
    """
    log, calendar = as_interactions(network, "A rhythm"), Calendar.of(network, timezone)
    if log.time is None or elapsed_seconds(*network.time_range) is None:
        raise InputError("A rhythm needs times that are dates or Unix seconds.")
    hour = calendar.local_seconds(log.time) // 3600
    day = hour // 24
    halves = np.bincount(day % 2 * 24 + hour % 24, log.weights, 48).reshape(2, 24)
    hours = halves.sum(axis=0) / log.size
    # Dates without a time of day all fall in one hour.
    timed = day[-1] - day[0] >= 3 and hours.max() < 1 and halves.std(axis=1).all()
    daily = timed and np.corrcoef(halves[0], halves[1])[0, 1] >= _LEAST_CORRELATION
    first, last = _busy_hours(hours) if daily else (None, None)
    weekend = _weekend(day, log.weights)
    return Rhythm(hours=hours, busy_from=first, busy_until=last, weekend=weekend, timezone=calendar.timezone)


def _busy_hours(hours: np.ndarray) -> tuple[int | None, int | None]:
    """The start and end of the shortest run of hours that holds `BUSY_SHARE`, if that is short enough."""
    totals = np.concatenate([[0], np.cumsum(np.tile(hours, 2))])
    for length in range(1, _MOST_BUSY_HOURS + 1):
        shares = totals[length : length + 24] - totals[:24]
        if shares.max() >= BUSY_SHARE:
            return int(shares.argmax()), int(shares.argmax() + length) % 24
    return None, None


def _weekend(day: np.ndarray, weights: np.ndarray) -> float | None:
    """The median ratio of the whole weeks with any activity. Days count from Thursday, 1 January 1970."""
    week, weekday = np.divmod(day + 3, 7)
    whole = (week >= week[0] + (weekday[0] > 0)) & (week <= week[-1] - (weekday[-1] < 6))
    weeks, number = np.unique(week[whole], return_inverse=True)
    counts = np.bincount(2 * number + (weekday[whole] >= 5), weights[whole], 2 * len(weeks))
    working, weekend = (counts.reshape(-1, 2) / [5, 2]).T
    # Weekly or monthly dates may never fall on some days, which says nothing of activity.
    if len(weeks) < 3 or len(np.unique(weekday)) < 5:
        return None
    ratio = float(np.median(weekend / np.maximum(working, 0.2)))
    agree = np.mean(weekend < working if ratio < 1 else weekend > working)
    return ratio if agree >= 0.8 and not 1 / _WEEKEND_FACTOR < ratio < _WEEKEND_FACTOR else None
