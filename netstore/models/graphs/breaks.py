"""Stretches of a history with no tie at all, such as the nights of a contact log."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import TypeAlias

import numpy as np

from netstore.core.errors import InputError
from netstore.core.results import counted, format_number
from netstore.models.graphs.counts import Exposure
from netstore.networks import History
from netstore.networks.times import parse_duration
from netstore.stats.transitions import Transitions

Length: TypeAlias = float | str | timedelta

#: A stretch is put down to more than chance if this many ties should have formed in it.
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

    def lasting(self, least: Length) -> Breaks:
        """Those that last at least this long. A duration counts seconds."""
        length = parse_duration(least) if isinstance(least, str) else least
        length = length.total_seconds() if isinstance(length, timedelta) else length
        if isinstance(length, bool) or not isinstance(length, int | float) or not length > 0:
            raise InputError(f"The option breaks is {least!r}; give the least length of one, such as 2h.")
        kept = self.lengths >= length
        return replace(self, begin=self.begin[kept], end=self.end[kept])

    def steps(self, transitions: Transitions) -> np.ndarray:
        """Whether each step lies within one. The step that ends a break, by forming ties, does not."""
        before = self.times[:-1]
        inside = np.searchsorted(self.begin, before, "right") > np.searchsorted(self.end, before, "right")
        return inside & (np.diff(transitions.offsets) == 0)

    def taken_from(self, exposure: Exposure, pairs: np.ndarray) -> Exposure:
        """An unbroken record's counts, without the time that each cell's `pairs` spent in the breaks."""
        return replace(exposure, absent=np.maximum(exposure.absent - pairs * self.lengths.sum(), 0))

    def left_out(self) -> str:
        """A note that these were left out."""
        return f"Left out {counted(len(self.begin), 'break')} with no ties, {self.share:.0%} of the time."

    def warning(self, formed: float) -> str | None:
        """A note on the longest stretches, if they matter and `formed` ties make them unlikely."""
        unlikely = _EXPECTED_TIES * (self.times[-1] - self.times[0]) / max(formed, 1)
        long = self.lasting(max(unlikely, self.lengths.max(initial=0) / 10))
        if long.share < 0.1:
            return None
        shortest, count = long.lengths.min(), counted(len(long.begin), "break")
        unit = 10 ** math.floor(math.log10(shortest))
        return (
            f"For {long.share:.0%} of the time there is no tie at all, in {count} of {format_number(shortest)} or "
            "longer, which lowers the estimates of forming. If those are nights or "
            f"gaps in recording, leave them out with the option breaks={shortest // unit * unit:.12g}."
        )
