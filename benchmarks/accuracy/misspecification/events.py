"""Intervals of the relational event model, on its own draws and on logs that it does not describe."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import polars as pl

import netstore
from benchmarks.accuracy.misspecification.harness import Case, Interval, data_folder
from benchmarks.accuracy.twins import school
from netstore.models import RelationalEvent

TERMS = "inertia(scale=log) + reciprocity(half_life=20, scale=log) + otp(scale=log) + same(group)"
MODEL = RelationalEvent(TERMS, [0.6, 1.0, 0.2, 0.5], vertices={"group": list("abc" * 20)})


def own_model(controls, seed):
    fit = RelationalEvent.fit(MODEL.simulate(1500, seed=seed), terms=TERMS, controls=controls, seed=seed)
    return {
        term: Interval(fit.parameters[term], truth, fit.adequate)
        for term, truth in MODEL.coefficients.items()
    }


@cache
def real_log(name):
    if name == "school":
        return school()
    return netstore.read(data_folder() / "edges/CollegeMsg.txt.gz", columns="source,target,time")


def coin_flip(name, terms, seed):
    """An attribute that is tossed for each vertex has no effect, however wrong the rest of the model is."""
    log = real_log(name)
    coin = pl.Series("coin", np.random.default_rng(seed).integers(2, size=len(log.vertices)))
    table = replace(log.vertices, attributes=pl.DataFrame([*log.vertices.attributes, coin]))
    tossed = ["same(coin)", "receiver(coin)", "sender(coin)"]
    formula = " + ".join([terms, *tossed])
    fit = RelationalEvent.estimate(replace(log, vertices=table), terms=formula, events=5000, seed=seed)
    return {term: Interval(fit.parameters[term], 0.0) for term in tossed}


CASES = [
    Case("event model, whole risk sets", partial(own_model, "all"), true_model=True, replicates=300),
    Case("event model, sampled controls", partial(own_model, 8), true_model=True, replicates=300),
    Case("coin flips in the school", partial(coin_flip, "school", "inertia(scale=log) + same(class)")),
    Case("coin flips in the school, no inertia", partial(coin_flip, "school", "same(class)")),
    Case(
        "coin flips in CollegeMsg",
        partial(coin_flip, "college", "inertia(scale=log) + reciprocity(scale=log)"),
    ),
]
