"""Schemes that choose times: a window, and vertices and times together (eq. 11.4)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, ClassVar

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.core.results import counted
from netstore.models import context
from netstore.models.parameters import Domain, parameter
from netstore.networks import History, Interactions
from netstore.networks.times import time_in
from netstore.numerics import ragged
from netstore.sampling import draws
from netstore.sampling.interactions import consecutive
from netstore.sampling.population import Population
from netstore.sampling.scheme import Drawn, Scheme
from netstore.sampling.vertices import UniformVertices

Time = str | float | date


def _time(value: Time, population: Population) -> Any:
    """A time as the user gave it, checked against the network's type of time."""
    first = population.summary.first_time
    if first is None:
        raise InputError("Sampling by time needs a network with times, and this one has none.")
    return time_in(value, first, population.summary.last_time)


@dataclass(frozen=True)
class Window(Scheme):
    """All that happened from `start` up to but not including `end`. A history's spells are cut to fit.

    With a size instead of an end, it is so many consecutive interactions, from `start` or else from a
    uniform place.
    """

    name: ClassVar[str] = "window"
    unit: ClassVar[str] = "interaction"
    values: ClassVar[tuple[type, ...]] = (Interactions, History)

    start: Time | None = None
    end: Time | None = None

    def context(self, population: Population) -> str | None:
        return context.WINDOW

    def suited(self, value: type) -> Scheme:
        return HistoryWindow(self.size, self.start, self.end) if value is History else super().suited(value)

    def bounds(self, population: Population) -> tuple[Any, Any]:
        """The start and end in the network's own type of time. Either may be None."""
        start, end = (None if time is None else _time(time, population) for time in (self.start, self.end))
        if start is not None and end is not None and end <= start:
            raise InputError(f"The window ends at {self.end}, which is not after its start, {self.start}.")
        if isinstance(population.summary.first_time, int):
            return tuple(None if time is None else math.ceil(time) for time in (start, end))  # type: ignore[return-value]
        return start, end

    def draw(self, population: Population, rng: np.random.Generator) -> Drawn:
        if (self.size is None and self.start is self.end is None) or None not in (self.size, self.end):
            raise InputError("A window needs `start`, `end` or both; or else `size`, and perhaps `start`.")
        start, end = self.bounds(population)
        if self.size is None:
            drawn = Drawn(*population.part(population.during(start, end)))
            drawn.size = drawn.network.size
            return drawn
        total = population.summary.interactions
        if not population.summary.ordered:
            raise InputError(
                "A window needs an order: times, or `ordered=True` if the rows are in order already."
            )
        if start is None:
            size = self.sized(total)
            return consecutive(population, int(rng.integers(total - size + 1)), size)
        before = len(population.during(None, start))
        first = int(population.counts[:before].sum()) if population.counted else before
        return consecutive(population, first, self.sized(total - first))


@dataclass(frozen=True)
class HistoryWindow(Window):
    """A window on a history, which keeps every vertex."""

    unit: ClassVar[str] = "vertex"
    keeps_rows: ClassVar[bool] = False

    def suited(self, value: type) -> Scheme:
        return self

    def draw(self, population: Population, rng: np.random.Generator) -> Drawn:
        if self.size is not None or self.start is self.end is None:
            raise InputError("A window on a history needs `start`, `end` or both, and takes no `size`.")
        spells = population.during(*self.bounds(population))
        history, numbers = population.part(spells, np.arange(population.vertex_count))
        return Drawn(history.between(self.start, self.end), numbers, size=len(numbers))


def observed_at(history: History, times: pl.Series) -> History:
    """A history as it looks at some sorted times. Spells of a pair merge if no gap between them is seen."""
    key, first, last = pl.col("key"), pl.col("first"), pl.col("last")
    stop = pl.when(history.end.is_null()).then(len(times)).otherwise(times.search_sorted(history.end))
    spells = (
        pl.DataFrame({"key": ragged.pair_keys(history.source, history.target, True)})
        .with_columns(first=times.search_sorted(history.start).cast(pl.Int64), last=stop.cast(pl.Int64))
        .with_row_index()
        .filter(first < last)
        .sort("key", "first")
        .group_by(((key != key.shift()) | (first != last.shift())).fill_null(True).cum_sum().alias("run"))
        .agg(pl.col("index").min(), first.min(), last.max())
        .sort("index")
    )
    return history.take(
        spells["index"].to_numpy().astype(np.int64),
        start=times.gather(spells["first"]),
        end=times.extend_constant(None, 1).gather(spells["last"]),
        times=times,
        continuous=False,
    )


@dataclass(frozen=True)
class VerticesAndTimes(Scheme):
    """Uniform vertices of a history, seen `at` given times or at so many uniform `times` (eq. 11.4)."""

    name: ClassVar[str] = "vertices-times"
    unit: ClassVar[str] = "vertex"
    keeps_rows: ClassVar[bool] = False
    values: ClassVar[tuple[type, ...]] = (History,)

    times: int | None = parameter(Domain(1, 1_000_000), None)
    at: Sequence[Time] = ()

    def context(self, population: Population) -> str | None:
        # A history records when it was observed, so a dynamic fit allows for the gaps.
        return context.VERTICES

    def draw(self, population: Population, rng: np.random.Generator) -> Drawn:
        if (self.times is None) == (not len(self.at)):
            raise InputError("The vertices-times scheme needs either `times`, a number, or `at`, the times.")
        drawn = UniformVertices(self.sized(population.vertex_count)).draw(population, rng)
        history = drawn.network
        assert isinstance(history, History)
        times = self._uniform(history, self.times, rng) if self.times else self._given(history, population)
        return Drawn(observed_at(history, times), drawn.numbers, vertex_columns=drawn.vertex_columns)

    @staticmethod
    def _uniform(history: History, count: int, rng: np.random.Generator) -> pl.Series:
        """So many distinct uniform times among those at which the history was observed."""
        waves = history.times
        first, last = waves.to_physical()[0], waves.to_physical()[-1]
        if history.continuous and waves.dtype == pl.Float64:
            return pl.Series(rng.uniform(first, last, count)).unique().sort()
        available = min(last - first + 1, 2**63 - 1) if history.continuous else len(waves)
        if count > available:
            raise InputError(f"`times` is {count:,}, and the history has only {counted(available, 'wave')}.")
        chosen = draws.subset(available, count, rng)
        return pl.Series(first + chosen).cast(waves.dtype) if history.continuous else waves.gather(chosen)

    def _given(self, history: History, population: Population) -> pl.Series:
        """The times in `at`, sorted and checked."""
        waves = history.times
        times = [_time(time, population) for time in self.at]
        for time in times:
            if not (waves[0] <= time <= waves[-1] if history.continuous else time in waves.to_list()):
                raise InputError(f"The history, seen from {waves[0]} to {waves[-1]}, was not seen at {time}.")
        return pl.Series(times, strict=False).cast(waves.dtype).unique().sort()
