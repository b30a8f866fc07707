"""Whether `groups` finds groups, and `analyze` names tendencies, in networks that have none."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

import netstore
from benchmarks.accuracy.misspecification.harness import Case, Test
from netstore import Interactions, Vertices
from netstore.models import Hollywood


def random_log(
    seed: int, size: int, edges: int, spread: float = 0, repeats: float = 0, within: float = 0
) -> Interactions:
    """Lognormal rates and repeats, with a share of the edges kept within the even or the odd vertices."""
    rng = np.random.default_rng(seed)
    rates = rng.lognormal(0, spread, size)
    source, target = rng.choice(size, (2, edges), p=rates / rates.sum())
    target = np.where(rng.random(edges) < within, target // 2 * 2 + source % 2, target)
    counts = pl.Series(np.ceil(rng.lognormal(0, repeats, edges)))
    return Interactions.from_pairs(Vertices.numbered(size), source, target, count=counts)


def two_modes(seed: int) -> Interactions:
    rng = np.random.default_rng(seed)
    return netstore.read({"userId": rng.integers(300, size=2000), "movieId": rng.zipf(1.5, 2000) % 100})


def case(name: str, draw: Callable[[int], Interactions], none: bool = True) -> Case:
    def run(seed: int) -> dict[str, Test]:
        return {"no groups": Test(float(netstore.groups(draw(seed), seed=seed).count == 1), none)}

    return Case(f"groups: {name}", run, replicates=50)


def tendencies(seed: int) -> dict[str, Test]:
    """In a Hollywood log nothing but past degrees drives the interactions."""
    log = Hollywood(0.3 + seed % 3 / 5, 30).simulate(4000, seed=seed)
    named = netstore.fit("relational-event", log, seed=seed).clearest_effects().keys()
    return {
        "only degrees matter": Test(float(named <= {"the active stay active", "the popular attract more"}))
    }


def no_tendencies(seed: int) -> dict[str, Test]:
    """In a uniform log, with few repeats or many, nothing drives the interactions."""
    log = replace(random_log(seed, 200 * 10 ** (seed % 3), 4000), ordered=True).without_isolates()
    named = netstore.fit("relational-event", log, seed=seed).clearest_effects()
    return {"nothing matters": Test(float(not named))}


CASES = [
    Case("tendencies: uniform edges", no_tendencies, replicates=30),
    Case("tendencies: Hollywood edges", tendencies, replicates=30),
    case("uniform and small", lambda seed: random_log(seed, 30, 80)),
    case("uniform and disconnected", lambda seed: random_log(seed, 1000, 700)),
    case("uniform and dense", lambda seed: random_log(seed, 60, 5000)),
    case("unequal vertices", lambda seed: random_log(seed, 500, 3000, spread=1.2)),
    case("heavy repeats", lambda seed: random_log(seed, 200, 1500, repeats=2.5)),
    case("Hollywood edges", lambda seed: Hollywood(0.6, 20).simulate(5000, seed=seed)),
    case(
        "Hollywood hyperedges",
        lambda seed: Hollywood(0.5, 50, {2: 0.4, 3: 0.3, 6: 0.3}).simulate(500, seed=seed),
    ),
    case(
        "Hollywood paths", lambda seed: replace(Hollywood(0.5, 50, 4).simulate(500, seed=seed), kind="path")
    ),
    case("two modes", two_modes),
    case("two planted groups", lambda seed: random_log(seed, 200, 1500, within=0.6), none=False),
]
