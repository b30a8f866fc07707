"""Fits and tests on a graph over time."""

from functools import cache

import numpy as np
import polars as pl

from benchmarks.accuracy.misspecification.graphs import fitted, of, tested
from benchmarks.accuracy.misspecification.harness import Case, Interval, data_folder
from netstore import History, Vertices
from netstore.models import TERGM, ErdosRenyi, Levy, MarkovGraphon, Rewiring

STEADY, RATES = Rewiring(0.05, 0.3), Rewiring(0.1, 0.5, continuous=True)
HUBS = np.array([[0.2, 0.05], [0.05, 0.02]])
BURSTS = Levy(increment=[ErdosRenyi(p=0.02), ErdosRenyi(p=0.1)])
SHOCKS = MarkovGraphon("u * v", 0.3, form_scale=0.2)
TRUTH, RATE_TRUTH = (
    {"form_probability": 0.05, "dissolve_probability": 0.3},
    {"form_rate": 0.1, "dissolve_rate": 0.5},
)
START, UNEVEN = {"initial": ErdosRenyi(p=0.15)}, [0, 0.4, 1.5, 2, 4.5]
JUMPS = Rewiring(0, 0.5, continuous=True, vertex_rate=0.2, vertex_form=0.25)


def drifting(seed: int) -> History:
    """The probability of forming is 0.05 on average, and is drawn afresh every five steps."""
    rng, waves = np.random.default_rng(seed), [ErdosRenyi(p=0.15).simulate(40, seed=seed)]
    for form in rng.uniform(0.02, 0.08, 12):
        waves += Rewiring(form, 0.3).draw(40, rng, until=5, initial=waves[-1]).waves()[1:]
    return History.from_graphs(waves)


def nights(seed: int) -> History:
    """Three days of 60 steps, each from an empty graph, with two nights of 120 steps."""
    days = [STEADY.simulate(25, until=60, seed=3 * seed + day).waves() for day in range(3)]
    night = days[0][:1] * 120
    return History.from_graphs(days[0] + night + days[1] + night + days[2])


@cache
def school(day: int | None) -> History:
    frame = pl.read_csv(data_folder() / "edges/High-School_data_2013.csv.gz", separator=" ", has_header=False)
    names, ends = np.unique(frame[:, 1:3].to_numpy().T, return_inverse=True)
    wave = frame[:, 0].to_numpy() // 20
    rows = np.ones(len(wave), bool) if day is None else wave // 4320 == wave[0] // 4320 + day
    times = np.arange(wave[rows].min(), wave[rows].max() + 1)
    return History.from_waves(
        Vertices.numbered(len(names)), *ends.reshape(2, -1)[:, rows], wave[rows], times=times
    )


def school_day(day: int) -> dict:
    """Each day's interval is held against the estimate from the whole week."""
    fit, week = Rewiring.fit(school(day % 5)), Rewiring.fit(school(None)).parameters
    return {name: Interval(fit.parameters[name], week[name].estimate, fit.adequate) for name in TRUTH}


CASES = [
    fitted("rewiring, 4 waves", of(STEADY, 40, until=3, **START), TRUTH, true=True),
    fitted("rewiring, 30 waves", of(STEADY, 40, until=30, **START), TRUTH, true=True),
    fitted(
        "rewiring, by block",
        of(Rewiring(HUBS, 0.3), 40, until=6, **START),
        {"form_probability[0, 1]": 0.05},
        true=True,
        blocks="block",
    ),
    fitted("rewiring, uneven waves", of(RATES, 40, times=UNEVEN, **START), RATE_TRUTH, true=True),
    fitted("rewiring, unbroken", of(RATES, 40, until=2, **START), RATE_TRUTH, true=True),
    fitted("rewiring, drift", drifting, TRUTH),
    fitted("rewiring, nights", nights, {"form_probability": 0.05}),
    fitted("rewiring, shocks at vertices", of(SHOCKS, 40, until=12, **START), TRUTH),
    fitted("rewiring, unbroken with vertex jumps", of(JUMPS, 40, until=10, **START), RATE_TRUTH),
    Case("rewiring, each day of the school", school_day, replicates=5),
    fitted("levy", of(Levy(0.1), 40, until=3), {"flip": 0.1}, true=True),
    fitted(
        "levy, uneven waves", of(Levy(0.2, continuous=True), 40, times=UNEVEN), {"flip_rate": 0.2}, true=True
    ),
    fitted("levy, bursts", of(BURSTS, 40, until=20), {"flip": 0.06}),
    fitted("levy, unequal vertices", of(Levy(HUBS), 40, until=10), {"flip": 0.08}),
    fitted(
        "levy, a model for the bursts",
        of(BURSTS, 30, until=12),
        {"p": 0.06},
        50,
        True,
        increment="erdos-renyi",
    ),
    fitted("markov-graphon", of(SHOCKS, 40, until=12, **START), TRUTH, 50, True),
    fitted(
        "tergm",
        of(TERGM("edges + mutual", [-3, 1.5, 0.5, 0.7]), 40, until=3),
        {"Form~edges": -3, "Form~mutual": 1.5},
        50,
        True,
    ),
    fitted("tergm, drift", drifting, {"Form~edges": np.log(0.05 / 0.95)}, 30),
    tested("levy, bursts", of(BURSTS, 25, until=6, **START), true=True),
    tested("levy, unequal vertices", of(Levy(HUBS), 25, until=6, **START), true=True),
    tested("levy, unequal vertices in 3 steps", of(Levy(HUBS), 40, until=3, **START)),
    tested("levy, rewiring", of(STEADY, 25, until=6, **START), False, 50),
    tested("levy, rewiring in 3 steps", of(STEADY, 25, until=3, **START), False, 50),
    tested("exchangeability, shocks at vertices", of(SHOCKS, 25, until=6, **START), true=True, replicates=50),
    tested("exchangeability, drift", drifting, replicates=50),
    tested("exchangeability, fixed hubs", of(Levy(HUBS), 25, until=6, **START), False, 30),
]
