"""Forecasts, comparisons and draws from the relational models. No peer does these jobs."""

from collections.abc import Iterator
from functools import partial

import netstore
from benchmarks.harness import Row, python, race
from netstore.core.results import listed
from netstore.models import Components, Markov, Propensity, StickBreaking

LOG = Markov(0.5, 200, concentration=20, recency=0.3, reply=0.3, burst=0.5, presence=0.5)
_URN_MODELS = ["hollywood", "smoothed-components", "markov", "smoothed-propensity"]

#: Prints each job's time on a tiny log, which warms it, and then on 1M and on 10M interactions.
_GROWTH = """
import numpy, netstore
from benchmarks.harness import seconds
from netstore.models import Hollywood
from tests.drifting import turnover
for size in (1000, 10**6, 10**7):
    log = {log}
    print(*(seconds(lambda: getattr(netstore, job)(log, seed=1, **{options})) for job in {jobs}))
"""
_EDGES = "turnover(numpy.random.default_rng(1), size)"
#: For each shape of log: how it is made, the jobs, and their options.
_LARGE = {
    "edges": (_EDGES, ["forecast", "compare", "predict"], {}),
    "edges, by the Markov model": (_EDGES, ["predict"], {"model": "variable-order-markov"}),
    "paths of 8": ("Hollywood(0.6, 200, {8: 1}, 'path').simulate(size, seed=1)", ["predict"], {}),
}


def rows() -> Iterator[Row]:
    log = LOG.simulate(60_000, seed=1)
    jobs = {
        "forecast": partial(netstore.forecast, log, seed=1),
        "compare": partial(netstore.compare, log, seed=1),
        "compare without the event model": partial(netstore.compare, log, _URN_MODELS, seed=1),
    }
    for name, time in zip(jobs, race(*jobs.values()), strict=True):
        yield Row(f"{name}, 60,000 edges", "a limit", time, 0.25, 1)

    for shape, (making, names, options) in _LARGE.items():
        run = python("-c", _GROWTH.format(log=making, jobs=names, options=options))
        _, smalls, larges = (map(float, line.split()) for line in run.output.splitlines())
        for name, small, large in zip(names, smalls, larges, strict=True):
            yield Row(f"{name}, 10M {shape}", "12 times its time on 1M", large, 12 * small, 1)
        what = f"Peak memory of {listed(names)}, 10M {shape}"
        yield Row(what, "a limit", run.gigabytes, 3, 1, "GB", "making the log included")

    for model in (LOG, StickBreaking.example(), Components.example(), Propensity.example()):
        (time,) = race(partial(model.simulate, 1_000_000, seed=1))
        yield Row(f"{model.name} draws, 1M edges", "a million a second", time, 1, None)
