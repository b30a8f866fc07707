"""Fits, tests and forecasts for interactions."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import polars as pl

import netstore
from benchmarks.accuracy.misspecification.harness import Case, Interval, Test, data_folder
from netstore.models import (
    Components,
    Hollywood,
    Markov,
    MarkovComponents,
    Propensity,
    RelativePropensity,
    SmoothedComponents,
    SmoothedPropensity,
    StickBreaking,
    VariableOrderMarkov,
)
from tests.drifting import DRIFTS, repeated, toss_by_period, zipf
from tests.forecasts import case, timed_logs


@cache
def real_logs() -> list[netstore.Interactions]:
    return list(timed_logs(data_folder()).values())


def intervals(fit, truths) -> dict[str, Interval]:
    return {name: Interval(fit.parameters.get(name), truth, fit.adequate) for name, truth in truths.items()}


def own_model(model, size, truths, seed, spoil=lambda log, rng: log):
    log = spoil(model.simulate(size, seed=seed), np.random.default_rng(seed))
    truths = truths if isinstance(truths, dict) else {name: model.parameters[name] for name in truths}
    return intervals(type(model).fit(log, seed=seed), truths)


def real_part(choose, seed):
    """A fit to part of a real log, against the fit to all of it and its number of vertices."""
    log, rng = real_logs()[seed % len(real_logs())], np.random.default_rng(seed)
    fit = Hollywood.fit(choose(log, rng).without_isolates())
    whole = Hollywood.estimate(log).parameters["alpha"].estimate
    population = fit.parameters.get("k")
    at_least = population and replace(population, low=0)
    return intervals(fit, {"alpha": whole}) | {
        "population": Interval(at_least, len(log.vertices), fit.adequate)
    }


def block(log, rng):
    return log.take(np.arange(log.rows // 10) + rng.integers(10) * (log.rows // 10))


def random_tenth(log, rng):
    return log.take(rng.choice(log.rows, log.rows // 10, replace=False), time=None, ordered=False)


def corrected(population, truth, seed):
    network = population(seed)
    alpha = truth or Hollywood.estimate(network).parameters["alpha"].estimate
    return intervals(
        netstore.fit("hollywood", netstore.sample("snowball", network, 40, seed=seed), seed=seed),
        {"alpha": alpha},
    )


def tested(hypothesis, draw, true, seed, **options):
    found = netstore.test(hypothesis, draw(np.random.default_rng(seed)), seed=seed, **options)
    return {f"test {hypothesis}": Test(found.p_value, true)}


def drawn(model, size):
    return lambda rng: model.simulate(size, seed=rng)


def real_with_label(rng, periods, within=0.0):
    log = real_logs()[rng.integers(len(real_logs()))]
    return toss_by_period(log.take(np.arange(min(log.rows, 6000))), periods, rng, within)


def exponent(draw, truth, seed):
    found = netstore.test("power-law", draw(np.random.default_rng(seed)), replicates=39, seed=seed)
    return {"exponent": Interval(found.exponent, truth), "test power-law": Test(found.p_value)}


def power_law_degrees(rng):
    degrees = rng.zipf(2.5, 2000)
    return netstore.Interactions.from_lists([[v] for v in range(2000)], count=pl.Series(degrees))


def forecasts(draw, ratio, seed):
    rng = np.random.default_rng(seed)
    log = draw(rng)
    rows = int(log.rows * rng.uniform(0.3, 1) / (1 + ratio))
    try:
        made = case(log, rows, int(ratio * rows), seed)
    except netstore.InputError:
        return dict.fromkeys(("new vertices", "new ties"), Interval(None, 0, level=0.9))
    return {
        "new vertices": Interval(made.forecast.new_vertices, made.new_vertices, level=0.9),
        "new ties": Interval(made.forecast.new_ties, made.new_ties, level=0.9),
    }


def real(rng):
    return real_logs()[rng.integers(len(real_logs()))]


def shuffled_real(rng):
    log = real(rng)
    return log.take(rng.permutation(log.rows)[:60_000], time=None, ordered=False)


def drifting(rng):
    return DRIFTS[rng.integers(len(DRIFTS))](rng, 8000)


def memory(model, truth, seed):
    return {
        "order of memory": Test(
            float(VariableOrderMarkov.fit(model.simulate(2000, seed=seed), seed=seed).order <= truth)
        )
    }


CHAT = Markov(0.5, 30, 5, 0.4, reciprocity=0.7, recency=0.2, reply=0.3, burst=0.25, presence=0.15)
TRIPS = VariableOrderMarkov(0.3, 20, 3, sizes={4: 1}, kind="path", return_previous=0.2, return_first=0.3)
SHARES = [
    (Components([5, 3, 2], [1, 1, 2]), {"out[1]": 0.5, "in[3]": 0.5}),
    (Propensity.example(), {"table[1,2]": 0.3}),
    (MarkovComponents.example(), {"after[1][2]": 0.75}),
    (RelativePropensity.example(), {"tables[work][1,2]": 0.5}),
]
FITS = [
    (Hollywood(0.6, 50), 5000, ["alpha", "theta"]),
    (Hollywood(-0.5, 250), 3000, {"alpha": -0.5, "k": 500}),
    (Hollywood(0.3, 20, {2: 0.5, 5: 0.5}), 2000, ["alpha"]),
    (StickBreaking(0.7, 20, 0.3), 3000, ["a", "step"]),
    (CHAT, 3000, ["alpha", "discount", "recency", "burst"]),
    (TRIPS, 1000, ["return_previous", "return_first"]),
    (SmoothedComponents(0.5, 30, 20, 0.3), 3000, ["discount"]),
    (SmoothedPropensity(0.5, 30, 3, 0.3), 3000, ["discount", "concentration"]),
    *((model, 1000, truths) for model, truths in SHARES),
]
LABELLED = RelativePropensity({"x": {"a,b": 0.5, "a,c": 0.5}, "y": {"a,b": 0.65, "a,c": 0.35}})
SPARSE, DENSE = Hollywood(0.65, 20), Hollywood(0.5, 20)
QUICK = {"replicates": 99}

CASES = [
    *(
        Case(f"{model.name}, {size:,} of its own draws", partial(own_model, model, size, truths), True)
        for model, size, truths in FITS
    ),
    *(
        Case(
            f"{model.name}, rows in bursts of {mean}",
            partial(own_model, model, *rest, spoil=partial(repeated, mean=mean)),
            replicates=60,
        )
        for model, *rest in (FITS[0], (CHAT, 3000, ["alpha", "discount"]), *FITS[-4:])
        for mean in (1.1, 3)
    ),
    Case("hollywood, a tenth of a real log in one block", partial(real_part, block)),
    Case("hollywood, a random tenth of a real log", partial(real_part, random_tenth)),
    Case(
        "hollywood through a snowball, its own draws",
        partial(corrected, lambda seed: SPARSE.simulate(3000, seed=seed), 0.65),
        True,
        40,
    ),
    Case(
        "hollywood through a snowball, real logs",
        partial(
            corrected,
            lambda seed: shuffled_real(np.random.default_rng(seed)).take(np.arange(5000)).without_isolates(),
            None,
        ),
        replicates=24,
    ),
    Case(
        "exchangeable, unequal vertices",
        partial(tested, "exchangeability", partial(zipf, size=1000), True, **QUICK),
        True,
        200,
    ),
    Case("drift", partial(tested, "exchangeability", drifting, False, **QUICK)),
    Case(
        "a label tossed for each row",
        partial(
            tested,
            "label",
            lambda rng: toss_by_period(DENSE.simulate(1000, seed=rng), 1000, rng),
            True,
            **QUICK,
        ),
        True,
        200,
    ),
    Case("a label that matters", partial(tested, "label", drawn(LABELLED, 500), False, **QUICK)),
    *(
        Case(
            f"a label tossed {n} times in a real log",
            partial(tested, "label", partial(real_with_label, periods=n), True, **QUICK),
        )
        for n in (12, 100, 6000)
    ),
    Case(
        "a label whose rate is tossed 30 times in a real log",
        partial(tested, "label", partial(real_with_label, periods=30, within=0.3), True, **QUICK),
    ),
    Case(
        "hollywood on the edge of sparsity", partial(tested, "sparsity", drawn(DENSE, 5000), True), True, 200
    ),
    Case("sparse hollywood", partial(tested, "sparsity", drawn(SPARSE, 5000), False)),
    *(
        Case(
            f"{size:,} edges among {n:,} Zipf vertices, exponent {s}",
            partial(tested, "sparsity", partial(zipf, size=size, vertices=n, exponent=s), True),
            replicates=40,
        )
        for size, n, s in [
            (5000, 2000, 1.0),
            (5000, 5000, 1.0),
            (5000, 20_000, 1.0),
            (20_000, 20_000, 1.2),
            (5000, 5000, 1.3),
            (2000, 10_000, 0.8),
        ]
    ),
    Case("power-law degrees", partial(exponent, power_law_degrees, 2.5), True),
    Case("hollywood degrees", partial(exponent, drawn(Hollywood(0.7, 20), 10_000), 1.7), replicates=60),
    Case("a first-order chain", partial(memory, MarkovComponents.example(), 1), True, 60),
    Case("forecast, hollywood draws", partial(forecasts, drawn(DENSE, 4000), 1)),
    *(
        Case(
            f"forecast {ratio} times ahead, {draw.__name__.replace('_', ' ')} logs",
            partial(forecasts, draw, ratio),
        )
        for draw in (real, shuffled_real, drifting)
        for ratio in (1, 4, 10)
    ),
]
