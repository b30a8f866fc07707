"""Times for a simulated log, in the type and on the grid of a real one's."""

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.models.clocks.combined import Combined, fit_clock, resolution
from netstore.models.clocks.point_processes import Clock
from netstore.networks import Interactions
from netstore.networks.columns import INSTANT, seconds


def ticks_like(
    clock: Clock, count: int, rng: np.random.Generator, past: Interactions | None, step: float
) -> pl.Series:
    """Draw `count` times that follow a past, or else the clock's own origin, rounded down to any `step`."""
    origin = pl.Series([clock.origin if isinstance(clock, Combined) else 0.0])
    if past is not None and past.time is not None and past.rows:
        origin = past.time.tail(1)
        clock = clock.after(seconds(origin)[0] - clock.origin) if isinstance(clock, Combined) else clock
    ticks, start, excitation = np.empty(0), 0.0, 0.0
    while len(ticks) < count:
        if start == np.inf:
            raise InputError(f"The clock stops after {len(ticks):,} ticks. Give it a positive rate.")
        segment = clock.draw(rng, start, excitation, count)
        ticks, start = np.append(ticks, segment.times), segment.end
        excitation = clock.excitation(segment, start) if start < np.inf else 0.0
    return _stamped(ticks[:count], origin, step)


def twin_times(log: Interactions, rng: np.random.Generator) -> pl.Series:
    """Draw as many times as a log has interactions, over its span, from the clock that is fitted to it."""
    clock = fit_clock(log)
    assert log.time is not None
    step = resolution(seconds(log.time))
    ticks = clock.draw_within(rng, log.size, clock.span + step)
    return _stamped(np.minimum(ticks, clock.span), log.time.head(1), step)


def _stamped(elapsed: np.ndarray, origin: pl.Series, step: float) -> pl.Series:
    elapsed = elapsed // step * step if step else elapsed
    if origin.dtype.is_float():
        return pl.Series("time", elapsed + origin[0])
    ticks = (elapsed * (1e6 if origin.dtype == INSTANT else 1)).astype(np.int64)
    return pl.Series("time", ticks + origin.to_physical()[0]).cast(origin.dtype)
