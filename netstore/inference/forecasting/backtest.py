"""Forecasts as medians and intervals, and the same method rerun from earlier points of the log."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
import polars as pl

from netstore.core.results import Estimate
from netstore.inference.forecasting.drift import Periods, rolling_origins
from netstore.inference.forecasting.methods import REPLICATES, Method
from netstore.models.protocols import CountForecast
from netstore.stats.occurrences import Occurrences

#: No backtest starts from fewer rows than this.
FEWEST_ROWS = 10


def quantiles(draws: np.ndarray, level: float) -> np.ndarray:
    """The median and the interval's ends, down the first axis."""
    return np.quantile(draws, [0.5, (1 - level) / 2, (1 + level) / 2], axis=0, method="nearest")


def new_items(
    distribution: CountForecast,
    log: Occurrences,
    ahead: np.ndarray,
    level: float,
    rng: np.random.Generator,
    scale: float = 1,
) -> list[Estimate]:
    """An estimate for each column of `ahead`, where an item in the log stands for `scale` items.

    No more come than the interactions have room for.
    """
    ahead = ahead.astype(float)
    draws = np.minimum(scale * distribution.draw(ahead, rng), ahead * log.max_items)
    # Each column is drawn afresh, so chance could make a later one lower.
    rising = np.minimum.accumulate(quantiles(draws, level)[:, ::-1], axis=1)[:, ::-1]
    return [Estimate(int(median), None, int(low), int(high)) for median, low, high in rising.T]


def periods(before: Sequence[int], horizon: int) -> Periods:
    """Rolling origins and their horizons, latest first, moved to the boundaries between rows."""
    horizons, size, rows = {}, int(before[-1]), len(before) - 1
    for origin, ahead in rolling_origins(size, horizon):
        first = min(bisect_left(before, origin), rows - 1)
        last = max(bisect_left(before, min(origin + ahead, size)), first + 1)
        if first >= FEWEST_ROWS:
            horizons[int(before[first])] = int(before[last] - before[first])
    return list(horizons.items())


def run(
    log: Occurrences, periods: Periods, method: Method, level: float, rng: np.random.Generator
) -> pl.DataFrame:
    """New vertices in each period: the actual number, and the method's forecast from the period's start."""
    rows = []
    for origin, horizon in reversed(periods):
        distribution = method.earlier(log.head(int(log.rows_before(origin))))
        (made,) = new_items(distribution, log, np.full((REPLICATES, 1), horizon), level, rng)
        actual = int(log.seen(origin + horizon) - log.seen(origin))
        rows.append((origin, horizon, actual, made.estimate, made.low, made.high))
    schema = dict.fromkeys(("origin", "horizon", "actual", "estimate", "low", "high"), pl.Int64)
    return pl.DataFrame(rows, schema=schema, orient="row")


def track_record(tests: pl.DataFrame) -> str:
    """What the backtests found, in words."""
    covered = tests.filter(pl.col("actual").is_between("low", "high")).height
    errors = np.log1p(tests["estimate"].to_numpy()) - np.log1p(tests["actual"].to_numpy())
    factor = np.exp(np.abs(errors).mean())
    record = (
        f"Rerun from earlier points in this log, it was off by a factor of {factor:.2f} "
        f"on average, and its interval held {covered} of {tests.height} times."
    )
    actual, low, high = tests.select("actual", "low", "high").row(-1)
    if low <= actual <= high:
        return record
    change = "risen" if actual > high else "fallen"
    return f"{record} It missed the latest time, so the rate of newcomers seems to have {change} since."
