"""Stretches of a history with no tie at all, such as the nights of a contact log."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import TypeAlias

import numpy as np

from netstore.core.results import counted
from netstore.networks import History
from netstore.networks.times import span_in
from netstore.stats.transitions import Transitions

Length: TypeAlias = float | str | timedelta

#: An empty stretch is too long to be random if this many ties should have formed in it.
_EXPECTED_TIES = 20


@dataclass(frozen=True)
class Breaks:
    """Stretches from `begin` up to `end`, among the `times` of observation, all as `History.elapsed`."""

    begin: np.ndarray
    end: np.ndarray
    times: np.ndarray

    @classmethod
    def of(cls, history: History) -> Breaks:
        """Every stretch with no tie."""
        times = history.elapsed(history.times)
        covered = np.fmin(np.append(0.0, history.elapsed(history.end)), times[-1])
        np.maximum.accumulate(covered, out=covered)
        starts = np.append(history.elapsed(history.start), np.inf)
        after = np.flatnonzero((starts > covered) & (covered < times[-1]))
        return cls(covered[after], np.minimum(starts[after], times[-1]), times)

    @property
    def lengths(self) -> np.ndarray:
        """How long each lasts."""
        return self.end - self.begin

    @property
    def share(self) -> float:
        """Their share of the time observed."""
        return float(self.lengths.sum() / (self.times[-1] - self.times[0]))

    @classmethod
    def chosen(cls, history: History, least: Length | None) -> Breaks:
        """The breaks to leave out: those that last `least`, none if it is False, or else obvious ones.

        Those are improbably long, and last a tenth of the longest or 100 times the mean tie. Together
        they must take up a tenth of the time.
        """
        every = cls.of(history)
        none = replace(every, begin=every.begin[:0], end=every.end[:0])
        if least is not None:
            return none if least is False else every.lasting(span_in(least, *history.time_range))
        if not history.rows or not len(every.begin):
            return none
        ends = np.fmin(history.elapsed(history.end), every.times[-1])
        mean_tie = (ends - history.elapsed(history.start)).mean()
        unlikely = _EXPECTED_TIES * (every.times[-1] - every.times[0]) / history.rows
        long = every.lasting(max(unlikely, min(every.lengths.max() / 10, 100 * mean_tie)))
        return long if long.share >= 0.1 else none

    def lasting(self, least: float) -> Breaks:
        """Those that last at least this long."""
        kept = self.lengths >= least
        return replace(self, begin=self.begin[kept], end=self.end[kept])

    @property
    def least(self) -> float | None:
        """The length of the shortest, or None if there are none."""
        return float(self.lengths.min()) if len(self.begin) else None

    def clock(self, times: np.ndarray) -> np.ndarray:
        """How much time outside the breaks has passed at each of some times."""
        if not len(self.begin):
            return times
        paused = np.repeat(np.append(0, self.lengths.cumsum()), 2)[1:-1]
        return times - np.interp(times, np.column_stack([self.begin, self.end]).ravel(), paused)

    def counted_steps(self, transitions: Transitions) -> np.ndarray:
        """The numbers of the steps outside them. The step that ends a break, by forming ties, is one."""
        before = self.times[:-1]
        inside = np.searchsorted(self.begin, before, "right") > np.searchsorted(self.end, before, "right")
        return np.flatnonzero(~inside | (np.diff(transitions.offsets) > 0))

    def notes(self) -> list[str]:
        """A sentence that says what was left out, if anything was."""
        if self.least is None:
            return []
        return [
            f"Left out {counted(len(self.begin), 'break')} with no ties, {self.share:.0%} of the time, as "
            "nights or gaps in recording. To count them as time observed, pass `breaks=False`."
        ]
