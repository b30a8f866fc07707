"""Point processes in time. A tick is one point, and `rate` is the long-run mean in a unit of time."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from datetime import timedelta
from numbers import Real
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from netstore.core.errors import InputError
from netstore.models.parameters import (
    NON_NEGATIVE,
    POSITIVE,
    PROBABILITY,
    Domain,
    check_domains,
    coerce,
    parameter,
)
from netstore.networks.times import parse_duration

DAY = 86_400.0

#: Past this rate, consecutive times soon stop being different real numbers.
RATE = Domain(0, 1e12)


#: A span of session time: a number, or a duration such as "15min", which counts seconds.
Span = float | str | timedelta


def span(value: Span, what: str) -> float:
    """Convert a span to a number of units of time. A duration counts seconds."""
    parsed = parse_duration(value) if isinstance(value, str) else value
    number = parsed.total_seconds() if isinstance(parsed, timedelta) else parsed
    if isinstance(number, bool) or not isinstance(number, Real) or not float(number) >= 0:
        raise InputError(f'{what} is {value!r}; give a number from 0, or a duration such as "2h".')
    return float(number)


class Segment(NamedTuple):
    """All the ticks after `start` and up to `end`, and the rate that earlier ticks add at `start`."""

    start: float
    end: float
    times: np.ndarray
    excitation: float = 0.0


@dataclass(frozen=True)
class Clock(ABC):
    """A point process on the time axis."""

    name: ClassVar[str]

    rate: float = parameter(RATE)

    def __post_init__(self) -> None:
        check_domains(self)

    @abstractmethod
    def draw(self, rng: np.random.Generator, start: float, excitation: float, count: int) -> Segment:
        """A segment of at most `count` ticks from `start`."""

    def excitation(self, segment: Segment, time: float) -> float:
        """The rate that earlier ticks add at a time within a segment of this clock."""
        return 0.0

    @property
    def parameters(self) -> dict[str, Any]:
        """The parameters by name."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @classmethod
    def from_parameters(cls, values: Mapping[str, Any]) -> Self:
        """Build the clock from values as a scenario gives them."""
        return cls(**coerce(cls, _in_seconds(values), f"{cls.name} clock"))

    def changed(self, **values: Any) -> Self:
        """The same clock with some parameters replaced."""
        return replace(self, **coerce(type(self), _in_seconds(values), f"{self.name} clock", partial=True))


def _in_seconds(values: Mapping[str, Any]) -> dict[str, Any]:
    """Let the parameters that are spans of time be durations, such as "1d"."""
    spans = values.keys() & {"period", "peak", "decay", "span"}
    return {**values, **{name: span(values[name], f"The clock's {name}") for name in spans}}


def _even_segment(rng: np.random.Generator, start: float, rate: float, count: int) -> Segment:
    if rate == 0:
        return Segment(start, math.inf, np.empty(0))
    times = rng.standard_exponential(count)
    np.cumsum(times, out=times)
    times /= rate
    times += start
    return Segment(start, float(times[-1]), times)


@dataclass(frozen=True)
class Poisson(Clock):
    """A homogeneous Poisson process: independent, exponential gaps.

    Args:
        rate: The long-run mean number of ticks in a unit of time.

    Raises:
        InputError: If a parameter is outside its range.

    Examples:
        >>> len(Poisson(2).draw(np.random.default_rng(1), 0, 0, 5).times)
        5
    """

    name: ClassVar[str] = "poisson"

    def draw(self, rng: np.random.Generator, start: float, excitation: float, count: int) -> Segment:
        return _even_segment(rng, start, self.rate, count)


class Thinned(Clock):
    """A Poisson clock whose rate is `rate * shape(time)`, drawn by thinning one that runs at the peak."""

    @property
    @abstractmethod
    def shape_bound(self) -> float:
        """A bound on the shape."""

    @abstractmethod
    def shape(self, times: np.ndarray) -> np.ndarray:
        """The rate at these times, as a multiple of `rate`."""

    def draw(self, rng: np.random.Generator, start: float, excitation: float, count: int) -> Segment:
        candidates = _even_segment(rng, start, self.rate * self.shape_bound, count)
        kept = rng.random(len(candidates.times)) * self.shape_bound < self.shape(candidates.times)
        return candidates._replace(times=candidates.times[kept])


@dataclass(frozen=True)
class Cycle(Thinned):
    """A Poisson process with the intensity `rate (1 + amplitude cos(2 pi (t - peak) / period))`.

    Args:
        rate: The long-run mean number of ticks in a unit of time.
        period: The length of a cycle. By default a day in seconds.
        amplitude: From 0 to 1.
        peak: A time at which the intensity is highest.

    Raises:
        InputError: If a parameter is outside its range.

    Examples:
        >>> Cycle(2, period=10).shape(np.array([0, 5])).tolist()
        [1.5, 0.5]
    """

    name: ClassVar[str] = "cycle"

    period: float = parameter(POSITIVE, DAY)
    amplitude: float = parameter(PROBABILITY, 0.5)
    peak: float = parameter(NON_NEGATIVE, 0.0)

    @property
    def shape_bound(self) -> float:
        return 1 + self.amplitude

    def shape(self, times: np.ndarray) -> np.ndarray:
        return 1 + self.amplitude * np.cos((times - self.peak) * (2 * math.pi / self.period))


@dataclass(frozen=True, kw_only=True)
class Profile(Thinned):
    """A Poisson process whose intensity is periodic and piecewise constant, as over the hours of a day.

    Args:
        rate: The long-run mean number of ticks in a unit of time.
        weights: The relative intensity in each of the period's equal parts.
        period: The length of a cycle. By default a day in seconds.

    Raises:
        InputError: If a parameter is outside its range.

    Examples:
        >>> Profile(2, weights=np.array([3, 1]), period=2).shape(np.array([0, 1])).tolist()
        [1.5, 0.5]
    """

    name: ClassVar[str] = "profile"

    weights: np.ndarray
    period: float = parameter(POSITIVE, DAY)

    def __post_init__(self) -> None:
        super().__post_init__()
        NON_NEGATIVE.check(self.weights, "A weight of the profile")
        if np.ndim(self.weights) != 1 or not np.any(self.weights):
            raise InputError("The weights of a profile must be a list of numbers, some of them positive.")

    @property
    def shape_bound(self) -> float:
        return float(np.max(self.weights) / np.mean(self.weights))

    def shape(self, times: np.ndarray) -> np.ndarray:
        parts = (times * (len(self.weights) / self.period)).astype(np.int64) % len(self.weights)
        return np.asarray(self.weights)[parts] / np.mean(self.weights)


@dataclass(frozen=True, kw_only=True)
class Varying(Thinned):
    """A Poisson process with the intensity `rate * function(t)`.

    Args:
        rate: The long-run mean number of ticks in a unit of time.
        function: Maps an array of times to values from 0 to `bound`.
        bound: An upper bound on the function.

    Raises:
        InputError: If a parameter is outside its range.

    Examples:
        >>> Varying(2, function=lambda t: 1 / (1 + t)).shape(np.array([1])).tolist()
        [0.5]
    """

    name: ClassVar[str] = "varying"

    function: Callable[[np.ndarray], np.ndarray]
    bound: float = parameter(POSITIVE, 1.0)

    @property
    def shape_bound(self) -> float:
        return self.bound

    def shape(self, times: np.ndarray) -> np.ndarray:
        values = self.function(times)
        Domain(0, self.bound).check(values, "A value of the clock's function")
        return values


@dataclass(frozen=True)
class Bursts(Clock):
    """A Hawkes process with an exponential kernel, drawn exactly and in constant time for each tick.

    Args:
        rate: The long-run mean number of ticks in a unit of time.
        branching: The mean number of ticks that each one sets off, below 1. The background rate is
            `rate (1 - branching)`.
        decay: The mean delay of those ticks.

    Raises:
        InputError: If a parameter is outside its range.

    Examples:
        >>> len(Bursts(2, branching=0.8).draw(np.random.default_rng(1), 0, 0, 5).times)
        5
    """

    name: ClassVar[str] = "bursts"

    branching: float = parameter(Domain(0, 1, "[)"), 0.5)
    decay: float = parameter(POSITIVE, 1.0)

    def draw(self, rng: np.random.Generator, start: float, excitation: float, count: int) -> Segment:
        from netstore.models.clocks.hawkes import hawkes_times

        background = self.rate * (1 - self.branching)
        noise = rng.standard_exponential((count, 2))
        times = hawkes_times(noise, start, excitation, background, self.branching / self.decay, self.decay)
        return Segment(start, float(times[-1]) if len(times) == count else math.inf, times, excitation)

    def excitation(self, segment: Segment, time: float) -> float:
        # Ticks more than 40 mean delays ago add less than the rounding error.
        first, last = segment.times.searchsorted([time - 40 * self.decay, time], "right")
        recent = np.exp((segment.times[first:last] - time) / self.decay).sum() * self.branching / self.decay
        return float(recent + segment.excitation * math.exp((segment.start - time) / self.decay))
