"""Forecasts, comparisons and draws from the relational models. No peer does these jobs."""

from collections.abc import Iterator
from functools import partial

import netstore
from benchmarks.harness import Row, python, race
from netstore.models import Components, Markov, Propensity, StickBreaking

LOG = Markov(0.5, 200, concentration=20, recency=0.3, reply=0.3, burst=0.5, presence=0.5)

_LARGE = """
import numpy, netstore
from benchmarks.harness import seconds
from tests.drifting import turnover
jobs = netstore.forecast, netstore.compare
for size in (1000, 10**6, 10**7):
    log = turnover(numpy.random.default_rng(1), size)
    print(*(seconds(lambda: job(log, seed=1)) for job in jobs))
"""


def rows() -> Iterator[Row]:
    log = LOG.simulate(60_000, seed=1)
    jobs = netstore.forecast, netstore.compare
    for job, time in zip(jobs, race(*(partial(job, log, seed=1) for job in jobs)), strict=True):
        yield Row(f"{job.__name__}, 60,000 edges", "a limit", time, 0.25, 1)

    run = python("-c", _LARGE)
    times = [float(word) for word in run.output.split()]
    for job, small, large in zip(jobs, times[2:4], times[4:], strict=True):
        yield Row(f"{job.__name__}, 10M edges", "12 times its time on 1M", large, 12 * small, 1)
    yield Row(
        "Peak memory of both, 10M edges", "a limit", run.gigabytes, 3, 1, "GB", "making the log included"
    )

    for model in (LOG, StickBreaking.example(), Components.example(), Propensity.example()):
        (time,) = race(partial(model.simulate, 1_000_000, seed=1))
        yield Row(f"{model.name} draws, 1M edges", "a million a second", time, 1, None)
