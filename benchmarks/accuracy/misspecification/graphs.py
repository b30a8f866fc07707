"""Fits and tests on one graph, or on its counted edges."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

import netstore
from benchmarks.accuracy.misspecification.harness import Case, Interval, Test, data_folder
from netstore import Graph, Interactions, Vertices, models
from netstore.networks.conversions import threshold

TABLE = np.array([[0.16, 0.04], [0.04, 0.12]])
WEIGHTS = [0.4, 1.0, 1.6]
RING = [[vertex, (vertex + step) % 100] for vertex in range(100) for step in range(1, 11)]
CORE = models.SBM([[0.25, 0.01], [0.01, 0.0004]], shares=[0.04, 0.96])
UNEQUAL = models.Graphon("0.4 * u * v")
SHOP = models.SBM([[0, 0, 0.3], [0, 0, 0.05], [0.3, 0.05, 0]], modes=["user", "user", "item"])
EVEN_SHOP = models.ErdosRenyi(p=0.1, modes=["user", "user", "user", "item"])
LOGIT = float(np.log(0.1 / 0.9))


def fitted(
    name: str, draw: Callable, truth: dict, replicates: int = 100, true: bool = False, **options
) -> Case:
    """Fit the model that the name begins with. Found blocks are matched to the true ones."""

    def run(seed: int) -> dict:
        network = draw(seed)
        fit = models.model_class(name.split(",")[0]).fit(network, seed=seed, **options)
        swap = {}
        if options.get("blocks") == 2:
            same = (fit.memberships["block"] == network.vertices.attribute("block")).mean() > 0.5
            swap = {} if same else str.maketrans("01", "10")
        names = {key: key.translate(swap).replace("1,0", "0,1") for key in truth}
        return {key: Interval(fit.parameters[names[key]], truth[key], fit.adequate) for key in truth}

    return Case(name, run, true, replicates)


def tested(
    name: str, draw: Callable, holds: bool = True, replicates: int = 100, true: bool = False, **options
) -> Case:
    def run(seed: int) -> dict:
        found = netstore.test(name.split(",")[0], draw(seed), seed=seed, **options)
        return {"p": Test(found.p_value, holds)}

    return Case(name, run, true, replicates)


def of(model: models.Model, size: int, **options) -> Callable:
    return lambda seed: model.simulate(size, seed=seed, **options)


def cells(symbol: str, table: np.ndarray) -> dict:
    return {f"{symbol}[{r},{s}]": table[r, s] for r, s in [(0, 0), (0, 1)]}


def counts(seed: int, geometric: bool = False) -> Interactions:
    """Two blocks of 30 with mean counts of 10 within and 1 between, and no loops."""
    rng, block, (source, target) = np.random.default_rng(seed), np.arange(60) // 30, np.triu_indices(60, 1)
    means = np.where(block[source] == block[target], 10.0, 1.0)
    drawn = rng.geometric(1 / (1 + means)) - 1 if geometric else rng.poisson(means)
    vertices, met = Vertices.numbered(60, pl.DataFrame({"block": block})), drawn > 0
    return Interactions.from_pairs(vertices, source[met], target[met], count=drawn[met], directed=False)


def zipf_graph(seed: int) -> Graph:
    """The ties among 3,000 edges from a population of 300 with Zipf weights."""
    weights = 1 / np.arange(1, 301)
    ends = np.random.default_rng(seed).choice(300, (2, 3000), p=weights / weights.sum())
    return threshold(Interactions.from_pairs(Vertices.numbered(300), *ends, directed=False))


@cache
def school() -> Interactions:
    frame = pl.read_csv(data_folder() / "edges/High-School_data_2013.csv.gz", separator=" ", has_header=False)
    names, ends = np.unique(frame[:, 1:3].to_numpy().T, return_inverse=True)
    return Interactions.from_pairs(Vertices.numbered(len(names)), *ends.reshape(2, -1), directed=False)


def coin_flips(seed: int) -> dict:
    """Blocks tossed at random have the whole school's mean count, within and between."""
    log = school()
    size = len(log.vertices)
    coins = pl.DataFrame({"coin": np.random.default_rng(seed).integers(2, size=size)})
    fit = models.SBM.fit(replace(log, vertices=Vertices.numbered(size, coins)), blocks="coin")
    within, between = fit.parameters["rate[0,0]"], fit.parameters["rate[0,1]"]
    disjoint = within.low > between.high or between.low > within.high
    mean = log.rows / (size * (size - 1) / 2)
    return {
        "rate[0,0]": Interval(within, mean, fit.adequate),
        "disjoint intervals": Test(float(not disjoint)),
    }


def school_sample(model: str, parameter: str) -> Case:
    """A uniform quarter of the pupils estimates the density of the whole school's graph."""

    def run(seed: int) -> dict:
        graph = threshold(school())
        fit = models.model_class(model).fit(
            graph.induced(np.random.default_rng(seed).permutation(graph.size)[:80]), seed=seed
        )
        return {parameter: Interval(fit.parameters[parameter], graph.rows / graph.pairs, fit.adequate)}

    return Case(f"{model}, 80 pupils of the school", run, replicates=50)


def weak(size: int, signal: float) -> tuple:
    """Two equal blocks of mean degree 10, at this multiple of the Kesten-Stigum limit of detection."""
    table = (10 + np.array([[1, -1], [-1, 1]]) * np.sqrt(10 * signal)) / size
    return of(models.SBM(table), size), cells("p", table)


def relative(tied: object, untied: object, **fields) -> Callable:
    return of(models.Relative(RING, tied, untied, **fields), 100)


def corrected(scale: float, size: int, weights: list = WEIGHTS) -> tuple:
    return of(models.DegreeCorrectedSBM(scale * TABLE, weights, blocks=[0, 1]), size), cells(
        "rate", scale * TABLE
    )


GIVEN, FOUND = {"blocks": "block"}, {"blocks": 2}
PLANTED, GRADED = (
    of(models.SBM(TABLE), 160),
    of(models.GeneralisedSBM([["u * v / 2", 0.05], [0.05, 0.3]]), 120),
)
MEANS, COUNTS = cells("p", np.array([[0.125, 0.05]])), cells("rate", np.array([[10, 1]]))
RATIO = {"tied": 0.25, "untied": 0.1, "log_odds_ratio": np.log(3)}
CLOSED = models.ERGM("edges + gwesp(0.25)", [-3.5, 0.6])
ATTACHED, WALKED = of(models.PreferentialAttachment(2, 1.0), 500), of(models.RandomWalk(0.3, 2.0), 150)


def two_regimes(seed: int) -> Graph:
    """Attachment that is nearly uniform at first and strongly preferential later."""
    early = models.PreferentialAttachment(2, 50.0).simulate(250, seed=seed)
    return models.PreferentialAttachment(6, 0.0).simulate(500, past=early, seed=seed)


CASES = [
    fitted("erdos-renyi", of(models.ErdosRenyi(0.1), 60), {"p": 0.1}, true=True),
    fitted("erdos-renyi, unequal vertices", of(UNEQUAL, 100), {"p": 0.1}),
    school_sample("erdos-renyi", "p"),
    fitted("graphon", of(UNEQUAL, 100), {"density": 0.1, "triangles": (0.4 / 3) ** 3}, 50, True),
    school_sample("graphon", "density"),
    fitted("sbm, blocks given", PLANTED, cells("p", TABLE) | {"share[0]": 0.5}, true=True, **GIVEN),
    fitted("sbm, blocks found", PLANTED, cells("p", TABLE), 50, True, **FOUND),
    fitted("sbm, at the limit of detection", *weak(200, 1.0), 50, True, **FOUND),
    fitted("sbm, near the limit of detection", *weak(200, 1.6), 50, True, **FOUND),
    fitted("sbm, near the limit of detection on 1,000", *weak(1000, 1.3), 50, True, **FOUND),
    fitted("sbm, unequal vertices", GRADED, MEANS, **GIVEN),
    fitted("bayesian-sbm", PLANTED, cells("p", TABLE), 50, True, **FOUND),
    fitted("bayesian-sbm, unequal vertices", GRADED, MEANS, **GIVEN),
    fitted("generalised-sbm", GRADED, MEANS, true=True, **GIVEN),
    fitted("degree-corrected-sbm, sparse", *corrected(2, 162), true=True, **GIVEN),
    fitted("degree-corrected-sbm, dense", *corrected(10, 60), true=True, **GIVEN),
    fitted("degree-corrected-sbm, dense with hubs", *corrected(6, 150, [0.2, 0.5, 2.3]), true=True, **GIVEN),
    fitted("poisson-sbm, no loops", counts, COUNTS, true=True, **GIVEN),
    fitted("poisson-sbm, geometric counts", lambda seed: counts(seed, True), COUNTS, **FOUND),
    Case("poisson-sbm, coin flips in the school", coin_flips, replicates=50),
    fitted("relative", relative(0.25, 0.1), RATIO, true=True),
    fitted("relative, unequal vertices", relative("u * v", "0.4 * u * v"), RATIO),
    fitted(
        "relative, with classes",
        relative(3 * TABLE, 0.1, blocks=[0, 1]),
        {"tied[0, 1]": 0.12},
        true=True,
        **GIVEN,
    ),
    fitted(
        "dyad-independence", of(models.DyadIndependence(-2.5, 2.0), 50), {"theta": -2.5, "rho": 2}, true=True
    ),
    fitted("dyad-independence, unequal vertices", of(UNEQUAL, 100), {"theta": LOGIT}),
    fitted("p1", of(models.P1(-2.5, 1.5, [0, 0.5]), 80), {"theta": -2.5, "rho": 1.5}, true=True),
    fitted("p1, communities", of(models.SBM(4 * TABLE - 0.15, directed=True), 80), {"rho": 0}, 50),
    fitted("ergm", of(CLOSED, 50), {"edges": -3.5, "gwesp.fixed.0.25": 0.6}, 40, True, effective_size=100),
    fitted("ergm, two modes", of(EVEN_SHOP, 120), {"edges": LOGIT}, true=True, terms="edges"),
    fitted("erdos-renyi, two modes", of(EVEN_SHOP, 120), {"p": 0.1}, true=True),
    fitted("erdos-renyi, two modes with unequal users", of(SHOP, 120), {"p": 0.175}),
    fitted("sbm, two modes", of(SHOP, 120), {"p[item 2,user 0]": 0.3}, true=True, blocks="block"),
    fitted("ergm, unequal vertices", of(UNEQUAL, 100), {"edges": LOGIT}, terms="edges"),
    fitted(
        "latent-space",
        of(models.LatentSpace(2.0, variance=4.0, directed=True), 30),
        {"intercept": 2},
        40,
        True,
        effective_size=100,
    ),
    fitted("preferential-attachment", ATTACHED, {"delta": 1.0}, true=True),
    fitted("preferential-attachment, drift", two_regimes, {"delta": 0.0}, 50),
    fitted("random-walk", WALKED, {"alpha": 0.3, "length": 2.0}, 50, True),
    fitted("caron-fox", of(models.CaronFox(0.4, 2.0), 40), {"sigma": 0.4, "tau": 2.0}, 50, True, draws=400),
    tested("sparsity, dense caron-fox", of(models.CaronFox(-0.6, 3.0), 150), True, 50, True, draws=200),
    tested("sparsity, sparse caron-fox", of(models.CaronFox(0.4, 2.0), 40), False, 50, True, draws=200),
    tested("sparsity, core and periphery", of(CORE, 500), draws=200),
    tested("sparsity, finite Zipf population", zipf_graph, replicates=50, draws=200),
    tested("exchangeability, unequal vertices", of(UNEQUAL, 60), true=True),
    tested("exchangeability, growth", ATTACHED, False, 20),
]
