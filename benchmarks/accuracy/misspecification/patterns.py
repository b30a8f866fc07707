"""Whether `analyze` names an incident or a rhythm in logs that have none."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

import netstore
from benchmarks.accuracy.misspecification.harness import Case, Test
from netstore import Interactions
from netstore.models import Hollywood
from netstore.stats.exploring.rhythm import rhythm
from tests.drifting import turnover

SIZE, DAYS, DAY = 6000, 60, 86_400
Clock = Callable[[np.random.Generator], np.ndarray]


def steady(rng: np.random.Generator) -> np.ndarray:
    return rng.uniform(0, DAYS, SIZE)


def growing(rng: np.random.Generator) -> np.ndarray:
    return DAYS * rng.random(SIZE) ** 0.6


def in_clusters(rng: np.random.Generator) -> np.ndarray:
    """Events come five at a time on average, within about an hour."""
    return rng.choice(rng.uniform(0, DAYS, SIZE // 5), SIZE) + rng.exponential(1 / 24, SIZE)


def uneven_days(rng: np.random.Generator) -> np.ndarray:
    rates = rng.lognormal(0, 0.3, DAYS)
    return rng.choice(DAYS, SIZE, p=rates / rates.sum()) + rng.random(SIZE)


def office_hours(rng: np.random.Generator) -> np.ndarray:
    return rng.integers(DAYS, size=SIZE) + rng.normal(13 / 24, 2.5 / 24, SIZE)


def timed(log: Interactions, days: np.ndarray) -> Interactions:
    return replace(log, time=pl.Series(1_700_006_400 + np.sort(days * DAY).astype(np.int64)))


def patterns(clock: Clock, drifting: bool, seed: int) -> dict[str, Test]:
    rng = np.random.default_rng(seed)
    log = timed(turnover(rng, SIZE) if drifting else Hollywood(0.4, 30).simulate(SIZE, seed=rng), clock(rng))
    return {
        "no incident": Test(float(not netstore.anomalies(log).incidents.height)),
        "no rhythm": Test(float(not rhythm(log).sentences()), clock is not office_hours),
    }


CASES = [
    Case(
        f"{clock.__name__.replace('_', ' ')}, {'vertices come and go' if drifting else 'Hollywood members'}",
        partial(patterns, clock, drifting),
        replicates=40,
    )
    for clock in (steady, growing, in_clusters, uneven_days, office_hours)
    for drifting in (False, True)
]
