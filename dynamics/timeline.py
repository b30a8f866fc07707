"""A session counts time from 0. A network's own times may start elsewhere, and keep their type."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np
import polars as pl

from netstore.networks.columns import INSTANT, seconds, time_column

Origin = int | float | datetime

_SIGN = np.iinfo(np.int64).min


@dataclass(frozen=True)
class Timeline:
    """The network's time at session time 0. From an instant, the session's unit is the second.

    From a whole number, times are rounded up to whole numbers.
    """

    origin: Origin = 0.0

    def stamp(self, at: np.ndarray) -> pl.Series:
        """The network's times for these session times."""
        if isinstance(self.origin, float):
            return pl.Series("time", at + self.origin if self.origin else at)
        if isinstance(self.origin, int):
            return pl.Series("time", np.ceil(at).astype(np.int64) + self.origin)
        first = time_column([self.origin]).to_physical()[0]
        return pl.Series("time", np.rint(at * 1e6).astype(np.int64) + first).cast(INSTANT)

    def seconds(self, at: np.ndarray) -> np.ndarray:
        """The network's times as real numbers, with instants in seconds since 1970."""
        return at + self._real_origin if self._real_origin else at

    @cached_property
    def _real_origin(self) -> float:
        return float(seconds(time_column([self.origin]))[0])

    def elapsed(self, times: pl.Series) -> np.ndarray:
        """The session times for these times of the network."""
        difference = (times.to_physical() - time_column([self.origin]).to_physical()[0]).to_numpy()
        return difference / (1e6 if times.dtype == INSTANT else 1.0)

    def real(self) -> Timeline:
        """The timeline from the same origin that does not round to whole numbers."""
        return Timeline(float(self.origin)) if isinstance(self.origin, int) else self


class DistinctStamps:
    """Stamps for tie changes. Different session times stay different, however close they are.

    Otherwise a tie that lasts less than a microsecond would have a spell that ends as it starts. A change is
    moved on by the least step of the time's type, and further if that value is taken.
    """

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._last = _SIGN

    def __call__(self, at: np.ndarray) -> pl.Series:
        """Stamp sorted times, which are all later than those of the call before."""
        times = self._timeline.stamp(at)
        if not len(at) or self._timeline.origin == 0:
            return times
        ranks = np.cumsum(np.diff(at, prepend=-1.0) > 0)
        steps = np.maximum(np.maximum.accumulate(_steps(times) + 1 - ranks), self._last) + ranks
        self._last = int(steps[-1])
        return _times(steps, times.dtype)

    def reached(self, at: float) -> pl.Series:
        """The network's time at `at`: no earlier than any stamp so far, and earlier than any to come."""
        time = self._timeline.stamp(np.array([at]))
        return _times(np.maximum(_steps(time), self._last), time.dtype)


def _steps(times: pl.Series) -> np.ndarray:
    """Times as whole numbers in the same order, on which 1 is the least step of their type."""
    values = times.to_physical().to_numpy()
    return _ordinal(values.view(np.int64)) if times.dtype == pl.Float64 else values


def _times(steps: np.ndarray, dtype: pl.DataType) -> pl.Series:
    """The inverse of `_steps`."""
    return pl.Series("time", _ordinal(steps).view(np.float64) if dtype == pl.Float64 else steps).cast(dtype)


def _ordinal(bits: np.ndarray) -> np.ndarray:
    """Map the bits of real numbers to whole numbers in the same order, and back."""
    return np.where(bits < 0, _SIGN - bits, bits)
