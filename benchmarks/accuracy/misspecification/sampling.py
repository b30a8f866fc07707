"""Estimates from samples of real and simulated networks, the corrected fit, and the test of coherence."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl

import netstore
from benchmarks.accuracy.misspecification.harness import Case, Interval, Test, data_folder
from netstore.inference.estimates.statistics import Statistics
from netstore.inference.study.trial import true_shares, truth
from netstore.models import ErdosRenyi, Hollywood, PreferentialAttachment
from netstore.networks import Interactions, Network, Vertices


def real(file: str, **options: Any) -> Callable[[], Network]:
    return lambda: netstore.read(data_folder() / file, **options)


def disconnected() -> Network:
    """One dense component, and 400 pairs that are tied only to each other."""
    core = ErdosRenyi(p=0.03).simulate(600, seed=7)
    pairs = np.arange(600, 1400)
    ends = np.append(core.source, pairs[::2]), np.append(core.target, pairs[1::2])
    return Interactions.from_pairs(Vertices.numbered(1400), *ends, directed=False)


def bursts() -> Network:
    """Each edge is repeated a lognormal number of times."""
    rows = Hollywood(-0.75, 1200).simulate(6000, seed=7)
    counts = np.ceil(np.random.default_rng(7).lognormal(0.5, 1.2, rows.rows))
    return replace(rows, count=pl.Series(counts.astype(int)))


def two_modes() -> Network:
    """Many light users of a few popular items."""
    rng = np.random.default_rng(7)
    users, items = rng.integers(4000, size=15_000), rng.zipf(1.3, 15_000) % 300
    return netstore.read(pl.DataFrame({"source": users, "target": items}), two_mode=True)


SIMULATED: dict[str, Callable[[], Network]] = {
    "hubs": lambda: Hollywood(0.6, 30).simulate(15_000, seed=7),
    "attachment": lambda: PreferentialAttachment(m=5).simulate(2000, seed=7),
    "hyperedges": lambda: Hollywood(0.4, 100, {2: 0.5, 3: 0.3, 5: 0.15, 9: 0.05}).simulate(5000, seed=7),
    "disconnected": disconnected,
    "bursts": bursts,
    "two modes": two_modes,
}
REAL = {
    "netscience": real("graphs/netscience.mtx"),
    "CollegeMsg": real("edges/CollegeMsg.txt.gz", columns="source,target,time"),
    "Wiki-Vote": real("edges/Wiki-Vote.txt"),
    "Bitcoin": real("edges/soc-sign-bitcoinotc.csv.gz", columns="source,target,_,time"),
    "USairport": real("edges/USairport_2010.txt", columns="source,target,count"),
    "flights": real("paths/US_flights_train.ngram.gz"),
}

#: A scheme, its size as a share of the interactions or vertices, and its settings.
DESIGNS: list[tuple[str, float, dict[str, Any]]] = [
    ("edges", 0.1, {}),
    ("edges", 0.02, {}),
    ("vertices", 0.1, {}),
    ("vertices", 0.05, {"incident": True}),
    ("snowball", 0.02, {}),
    ("snowball", 0.01, {"waves": 2}),
    ("ego", 0.02, {}),
    ("degree-biased", 0.1, {}),
    ("random-walk", 0.5, {}),
]
#: Samples too thin for some estimates.
THIN = [
    ("Wiki-Vote", "edges", 1000),
    ("Bitcoin", "edges", 3500),
    ("USairport", "random-walk", 2000),
    ("USairport", "degree-biased", 200),
    ("flights", "paths", 5000),
    ("flights", "paths", 1500),
]


@cache
def population(name: str) -> Network:
    """A network, with a vertex attribute that goes with degree and one that does not."""
    network = (SIMULATED | REAL)[name]()
    noise = np.random.default_rng(7).normal(size=len(network.vertices))
    traits = {"x": np.log1p(network.degrees) + noise, "flag": noise > 1}
    attributes = pl.DataFrame([*network.vertices.attributes, *pl.DataFrame(traits)])
    return replace(network, vertices=Vertices(network.vertices.names, attributes))


@cache
def true_values(name: str, isolates: bool) -> dict[str, float]:
    stats = Statistics(population(name), isolates=isolates)
    return truth(stats) | true_shares(stats)


def estimates(
    name: str, scheme: str, size: float, settings: dict[str, Any], seed: int
) -> dict[str, Interval]:
    """Every interval of one sample. One class of the degree distribution, taken in turn, stands for all."""
    network = population(name)
    if size < 1:
        size = int(
            size * (netstore.describe(network).interactions if scheme == "edges" else len(network.vertices))
        )
    found = netstore.estimate(netstore.sample(scheme, network, size, seed=seed, **settings))
    true = true_values(name, found.counts_isolates)
    intervals = {
        statistic: Interval(found.estimates.get(statistic), true[statistic])
        for statistic in found.naive
        if statistic in true and getattr(found.estimates.get(statistic), "method", "") != "known"
    }
    classes = list(found.degree_distribution.items()) or [("", None)]
    label, share = classes[seed % len(classes)]
    return intervals | {"degree_distribution": Interval(share, true.get(label, 0.0))}


def corrected_fit(seed: int) -> dict[str, Interval]:
    """A snowball of 100 seeds from 20,000 interactions, fitted by indirect inference."""
    ball = netstore.sample("snowball", Hollywood(0.6, 50).simulate(20_000, seed=seed), 100, seed=seed)
    fit = netstore.fit("hollywood", ball, seed=seed)
    return {"alpha": Interval(fit.parameters["alpha"], 0.6, fit.adequate)}


def coherence(scheme: str, consistent: bool, seed: int) -> dict[str, Test]:
    size = 30 if consistent else 2
    found = netstore.coherence("hollywood", scheme, size=size, replicates=25, seed=seed, workers=1)
    return {"coherence": Test(found.p_value, consistent)}


CASES = [
    *(
        Case(f"{name}: {scheme} {size} {settings or ''}", partial(estimates, name, scheme, size, settings))
        for name in (*SIMULATED, "netscience", "CollegeMsg")
        for scheme, size, settings in DESIGNS
    ),
    *(
        Case(f"thin {name}: {scheme} {size}", partial(estimates, name, scheme, size, {}))
        for name, scheme, size in THIN
    ),
    Case("Hollywood fitted to a snowball", corrected_fit, true_model=True, replicates=20),
    Case("Hollywood under edges", partial(coherence, "edges", True), true_model=True),
    Case("Hollywood under a snowball", partial(coherence, "snowball", False), replicates=20),
]
