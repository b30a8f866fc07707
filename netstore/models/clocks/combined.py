"""A clock with a trend, a daily and weekly profile, and self-excitation, and its fit to a log's times."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from netstore.core.errors import InputError
from netstore.core.results import plain
from netstore.models.clocks.point_processes import DAY, Bursts, Clock, Segment
from netstore.models.parameters import NON_NEGATIVE, POSITIVE, REAL, Domain, parameter
from netstore.networks import Interactions
from netstore.networks.columns import seconds
from netstore.networks.times import check_seconds

HOUR, WEEK = 3600.0, 7 * DAY
#: 1 January 1970 was a Thursday, and weeks begin on Monday.
_MONDAY = 4 * DAY
#: A fitted trend has at most this many steps, with at least this many events in each on average.
MAX_STEPS, EVENTS_IN_A_STEP = 64, 100
#: A fit leaves slower variation to the trend. Nearer to 1, the totals of simulations vary wildly.
MAX_BRANCHING = 0.9
#: Self-excitation is fitted to this many of the latest rows.
_EXCITED_ROWS = 50_000


@dataclass(frozen=True, kw_only=True, eq=False)
class Combined(Clock):
    """A Hawkes process that runs faster and slower with a trend, the hour of the day and the day of the week.

    Its mean intensity is `rate * trend * daily * weekly`. Bursts unfold in operational time, the integral of
    the last three factors, so they do not spill into hours when nothing happens.

    Args:
        rate: The mean number of ticks in a unit of time, where the trend is 1.
        trend: The level in each of the equal steps of `span`. Afterwards it is `level`.
        span: The time that the trend covers.
        level: The trend's level after its span.
        daily: The relative intensity in each of the 24 hours from midnight. Time then counts seconds.
        weekly: The relative intensity on each of the 7 days from Monday.
        origin: The time of a log at the clock's time 0, in seconds since 1970. It places the two profiles.
        branching: The mean number of ticks that each one sets off, below 1.
        decay: The mean delay of those ticks, in operational time.

    Raises:
        InputError: If a parameter is outside its range.

    Examples:
        >>> clock = Combined(2, trend=np.array([1, 3]), span=10)
        >>> clock.operational_time(np.array([5, 10, 11])).tolist()
        [5.0, 20.0, 21.0]
    """

    name: ClassVar[str] = "combined"

    trend: np.ndarray | None = parameter(NON_NEGATIVE, None)
    span: float = parameter(POSITIVE, DAY)
    level: float = parameter(POSITIVE, 1.0)
    daily: np.ndarray | None = parameter(NON_NEGATIVE, None)
    weekly: np.ndarray | None = parameter(NON_NEGATIVE, None)
    origin: float = parameter(REAL, 0.0)
    branching: float = parameter(Domain(0, 1, "[)"), 0.0)
    decay: float = parameter(POSITIVE, 1.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, length in (("trend", None), ("daily", 24), ("weekly", 7)):
            given = getattr(self, name)
            if given is not None and (np.shape(given) != (length or np.size(given),) or not np.any(given)):
                raise InputError(
                    f"The clock's {name} must be a list of {length or 'some'} numbers, not all 0."
                )

    @cached_property
    def _week(self) -> np.ndarray:
        """The integral of the two profiles from the start of a week to each of its hours."""
        daily = np.ones(24) if self.daily is None else self.daily
        hours = np.outer(np.ones(7) if self.weekly is None else self.weekly, daily).ravel()
        return np.append(0, np.cumsum(hours)) * (WEEK / hours.sum())

    def _through_week(self, times: Any, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        weeks, within = np.divmod(times, WEEK)
        return weeks * WEEK + np.interp(within, before, after)

    def seasonal_time(self, times: Any, inverse: bool = False) -> np.ndarray:
        """Return the integral of the two profiles from 0 to each time, or the inverse of that function."""
        if self.daily is None and self.weekly is None:
            return np.asarray(times, float)
        hours, phase = np.arange(169) * HOUR, (self.origin - _MONDAY) % WEEK
        start = self._through_week(phase, hours, self._week)
        if inverse:
            return self._through_week(times + start, self._week, hours) - phase
        return self._through_week(times + phase, hours, self._week) - start

    @cached_property
    def _knots(self) -> tuple[np.ndarray, np.ndarray]:
        """Seasonal and operational time at the ends of the trend's steps."""
        if self.trend is None:
            return np.zeros(1), np.zeros(1)
        seasonal = self.seasonal_time(np.linspace(0, self.span, len(self.trend) + 1))
        return seasonal, np.append(0, np.cumsum(np.diff(seasonal) * self.trend))

    def operational_time(self, times: Any) -> np.ndarray:
        """Return the integral of the trend and the profiles from 0 to each time."""
        (seasonal, operational), at = self._knots, self.seasonal_time(times)
        return np.interp(at, seasonal, operational) + self.level * np.maximum(at - seasonal[-1], 0)

    def _real_time(self, at: np.ndarray) -> np.ndarray:
        seasonal, operational = self._knots
        beyond = np.maximum(at - operational[-1], 0) / self.level
        return self.seasonal_time(np.interp(at, operational, seasonal) + beyond, inverse=True)

    @cached_property
    def _bursts(self) -> Bursts:
        return Bursts(self.rate, self.branching, self.decay)

    def draw(self, rng: np.random.Generator, start: float, excitation: float, count: int) -> Segment:
        drawn = self._bursts.draw(rng, float(self.operational_time(start)), excitation, count)
        times = np.maximum.accumulate(np.maximum(self._real_time(drawn.times), np.nextafter(start, math.inf)))
        return Segment(start, drawn.end if drawn.end == math.inf else float(times[-1]), times, excitation)

    def excitation(self, segment: Segment, time: float) -> float:
        start, now = self.operational_time(np.array([segment.start, time])).tolist()
        warped = segment._replace(start=start, times=self.operational_time(segment.times))
        return self._bursts.excitation(warped, now)

    def draw_within(self, rng: np.random.Generator, count: int, end: float) -> np.ndarray:
        """Draw exactly `count` times up to `end`, by stretching a run of that many in operational time."""
        run = self._bursts.draw(rng, 0.0, self.rate * self.branching, count + 1).times
        return np.clip(np.sort(self._real_time(run[:-1] * (self.operational_time(end) / run[-1]))), 0, end)

    def after(self, time: float) -> Combined:
        """Return the clock that goes on from `time` at its last level, with that as its time 0."""
        return replace(self, rate=self.rate * self.level, trend=None, level=1.0, origin=self.origin + time)

    def to_dict(self) -> dict[str, Any]:
        """Return the kind and the parameters as JSON values, which `build_clock` accepts."""
        return {"kind": self.name, **plain({k: v for k, v in self.parameters.items() if v is not None})}


def spans_time(log: Interactions) -> bool:
    """Say whether a log has two or more different times."""
    return log.time is not None and log.rows > 0 and log.time[0] != log.time[-1]


def counts_seconds(log: Interactions) -> bool:
    """Say whether a log's times may be taken as seconds."""
    try:
        check_seconds(*log.time_range, "A day")
    except InputError:
        return False
    return spans_time(log)


def resolution(times: np.ndarray) -> float:
    """Return the step of the grid on which sorted whole-number times lie, or 0 for other times."""
    gaps = np.diff(times)
    return float(np.gcd.reduce(gaps.astype(np.int64))) if (gaps == np.rint(gaps)).all() else 0.0


def fit_clock(log: Interactions, *, bursts: bool = True) -> Combined:
    """Fit a `Combined` clock to a log's times. The clock's time 0 is the log's first.

    The trend and the profiles are a log-linear model for counts, fitted by iterative proportional scaling. A
    profile is kept if the log covers it at least twice and it improves the fit by more than chance would. The
    self-excitation is then fitted by maximum likelihood in operational time. Takes time linear in the rows.

    Args:
        log: Interactions with times.
        bursts: Whether to fit the self-excitation.

    Returns:
        The clock. Beyond the log, its trend stays at the level of the last eighth.

    Raises:
        InputError: If the log has fewer than two different times.

    Examples:
        >>> fit_clock(Interactions.from_lists(["ab"] * 5, time=[0, 2, 5, 7, 10]), bursts=False).rate
        0.5
    """
    if log.time is None or not spans_time(log):
        raise InputError("Fitting a clock needs interactions at two or more times.")
    times = seconds(log.time).astype(float)
    origin, times = float(times[0]), times - times[0]
    span, steps = float(times[-1]), int(np.clip(log.size // EVENTS_IN_A_STEP, 1, MAX_STEPS))
    clock = Combined(log.size / span, span=span, origin=origin)
    before = np.append(0, np.cumsum(log.weights))
    step = resolution(times)
    if counts_seconds(log) and 2 * DAY <= span < 1e10:
        clock = _with_profiles(clock, times, before, steps, hourly=step <= HOUR)
    if clock.daily is not None or clock.weekly is not None:
        steps = min(steps, int(span // (DAY if clock.weekly is None else WEEK)))
    edges = np.linspace(0, span, steps + 1)
    counts = np.diff(np.append(before[np.searchsorted(times, edges[:-1])], log.size))
    exposure, last = clock.rate * np.diff(clock.seasonal_time(edges)), -(-steps // 8)
    level = max(counts[-last:].sum() / exposure[-last:].sum(), 1e-6)
    clock = replace(clock, trend=np.maximum(counts, 0.01) / exposure if steps > 1 else None, level=level)
    if not bursts:
        return clock
    # Times that were rounded are spread over their step again.
    latest = times[-_EXCITED_ROWS:]
    latest = np.sort(latest + step * np.random.default_rng(0).random(len(latest)))
    return replace(clock, **_excitation(clock.operational_time(latest)))


def _with_profiles(
    clock: Combined, times: np.ndarray, before: np.ndarray, steps: int, hourly: bool
) -> Combined:
    """Add each profile that passes an F test on the hourly counts, given the trend."""
    from scipy.special import fdtrc, xlogy

    phase = (clock.origin - _MONDAY) % WEEK
    hours = np.arange(phase // HOUR, math.ceil((phase + clock.span) / HOUR)).astype(np.int64)
    starts = np.maximum(hours * HOUR - phase, 0)
    counts = np.diff(np.append(before[np.searchsorted(times, starts)], before[-1]))
    exposure = np.diff(np.append(starts, clock.span)) + 1e-9

    def scaled(factors: list[np.ndarray]) -> tuple[list[np.ndarray], float]:
        effects, mean = [np.ones(levels.max() + 1) for levels in factors], exposure * clock.rate
        for _ in range(20):
            for effect, levels in zip(effects, factors, strict=True):
                ratio = (np.bincount(levels, counts) + 0.1) / (np.bincount(levels, mean) + 0.1)
                effect *= ratio
                mean = mean * ratio[levels]
        return effects, float(2 * (xlogy(counts, counts / mean) - counts + mean).sum())

    weekly = clock.span >= 2 * WEEK
    steps = min(steps, int(clock.span // (WEEK if weekly else DAY)))
    kept = {"trend": (starts * steps // clock.span).astype(np.int64)}
    effects, deviance = scaled(list(kept.values()))
    offered = {"daily": (hours % 24, 1)} if hourly else {}
    # The hours of one day are far from independent, so only days count for the weekly profile.
    offered |= {"weekly": (hours // 24 % 7, 12)} if weekly else {}
    for name, (levels, dependent) in offered.items():
        (richer, left), added = scaled([*kept.values(), levels]), levels.max()
        free = max(len(counts) / dependent - sum(map(len, richer)), 1)
        if fdtrc(added, free, (deviance - left) / added / max(left / free, 1)) < 0.01:
            kept[name], effects, deviance = levels, richer, left
    profiles: dict[str, Any] = {name: each / each.mean() for name, each in zip(kept, effects, strict=True)}
    del profiles["trend"]
    return replace(clock, **profiles)


def _excitation(times: np.ndarray) -> dict[str, Any]:
    """The branching ratio and decay of highest likelihood on a grid, if Schwarz's criterion allows."""
    from netstore.models.clocks.hawkes import decayed_counts

    gap, best, found = np.ptp(times) / len(times), math.log(len(times)), {}
    ratios = np.linspace(0, MAX_BRANCHING, 19)
    for decay in gap * np.geomspace(0.01, 100, 13) if gap > 0 else ():
        echo = decayed_counts(times, decay) * (gap / decay) - 1
        unspent = np.exp((times - times[-1]) / decay).sum()
        gains = [np.log1p(ratio * echo).sum() + ratio * unspent for ratio in ratios]
        if max(gains) > best:
            best, found = max(gains), {"branching": float(ratios[np.argmax(gains)]), "decay": float(decay)}
    return found
