"""A horizon as a number of interactions. For a duration that number is itself forecast."""

from datetime import timedelta
from functools import partial
from numbers import Real
from typing import NamedTuple

import numpy as np

from netstore.core.errors import InputError
from netstore.inference.forecasting.drift import Drift, pace_trends, rolling_origins, run_trials
from netstore.models.clocks import fit_clock
from netstore.networks import columns
from netstore.networks.times import parse_duration, span_in
from netstore.scans import Log
from netstore.scans.rows import excerpts
from netstore.stats.occurrences import interactions_before

MAX_HORIZON = 10**15

Span = float | timedelta | str


class Horizon(NamedTuple):
    """A number of `interactions`, or else a `duration` in units of time with any `text` that gave it."""

    interactions: int
    duration: float | None = None
    text: str | None = None


def read_horizon(network: Log, horizon: Span | None, duration: Span | None) -> Horizon:
    """Check and interpret the arguments `horizon` and `duration` of a forecast."""
    if horizon is not None and duration is not None:
        raise InputError("Give a horizon or a duration, not both.")
    given = next((span for span in (horizon, duration) if span is not None), network.size)
    span = parse_duration(given) if isinstance(given, str) else given
    if not isinstance(span, timedelta | Real) or isinstance(span, bool):
        raise InputError(
            f"The horizon is {given!r}; give a number of interactions, or a duration such as '7d'."
        )
    if duration is None and not isinstance(span, timedelta):
        if not 1 <= span <= MAX_HORIZON or span != int(span):
            raise InputError(
                f"The horizon is {given}; give a whole number of interactions from 1 to {MAX_HORIZON:,}, "
                "or a duration such as 7d."
            )
        return Horizon(int(span))
    if network.time_range[0] == network.time_range[1]:
        raise InputError(
            f"A horizon of {given} needs interactions at two or more times. Give a number of interactions."
        )
    return Horizon(0, float(span_in(given, *network.time_range)), given if isinstance(given, str) else None)


def interactions_within(log: Log, duration: float, replicates: int, rng: np.random.Generator) -> np.ndarray:
    """Draws of the number of interactions in the duration after the last, from the pace so far.

    Time is measured on the fitted clock, which runs fast at busy hours of the day and days of the week.
    The pace of a scan is that of its sample.
    """
    network = excerpts(log).sample
    assert network.time is not None
    before = interactions_before(network) * (log.size / network.size)
    clock = fit_clock(network, bursts=False)
    times = columns.seconds(network.time) - clock.origin
    if duration > 1000 * times[-1]:
        raise InputError(
            f"The duration is {duration:g} and the log spans {times[-1]:g}; the limit is 1,000 times that."
        )
    end, times = clock.seasonal_time(times[-1] + duration), clock.seasonal_time(times)
    duration = max(float(end - times[-1]), 1e-9 * duration)

    def events_by(elapsed: np.ndarray) -> np.ndarray:
        return before[np.searchsorted(times, elapsed * (1 + 1e-12), "right")]

    trends_at = partial(pace_trends, events_by)
    trials = run_trials(trends_at, events_by, rolling_origins(times[-1], duration))
    pace = Drift.learn(trends_at(times[-1]), trials)
    return np.minimum(pace.draw(np.full((replicates, 1), duration), rng), MAX_HORIZON)
