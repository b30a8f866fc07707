"""A model with a parameter for each vertex is checked against draws that have the data's degrees."""

import itertools
from collections import Counter

import numpy as np
import polars as pl
import pytest

import netstore
from netstore.models import P1, DegreeCorrectedSBM, PoissonSBM
from netstore.networks import Graph, Interactions, Vertices
from tests.laws import assert_frequencies, assert_rate

NAMES = list("01234")
BLOCKS = [0, 0, 0, 1, 0]
WEIGHTS = [0.5, 2.0, 1.0, 1.5, 3.0]
RATES = [[1.0, 0.4], [0.4, 1.0]]


def outcome(network):
    ends = zip(network.source.tolist(), network.target.tolist(), strict=True)
    return tuple(sorted(pair if network.directed else tuple(sorted(pair)) for pair in ends))


def sufficient(ties, directed, blocks):
    degrees = Counter((vertex, side * directed) for tie in ties for side, vertex in enumerate(tie))
    return degrees, Counter(tuple(sorted(blocks[vertex] for vertex in tie)) for tie in ties)


@pytest.mark.parametrize(
    ("model", "ties"),
    [
        (P1(-1.0, 1.2, alpha=[0, 1, -1]), [(0, 1), (1, 0), (2, 3), (3, 4)]),
        (DegreeCorrectedSBM(RATES, WEIGHTS, blocks=BLOCKS, names=NAMES), [(0, 1), (0, 2), (1, 4), (2, 3)]),
        (PoissonSBM(RATES, WEIGHTS, blocks=BLOCKS, names=NAMES), [(0, 1), (0, 1), (2, 4), (2, 3)]),
        (PoissonSBM(RATES, blocks=BLOCKS, names=NAMES, loops=False), [(0, 1), (0, 1), (2, 4), (2, 3)]),
    ],
    ids=["p1", "graph", "counts", "counts without loops"],
)
def test_draws_follow_the_model_given_the_degrees(model, ties):
    vertices, directed, simple = Vertices(pl.Series(NAMES)), model.directed, model.value is Graph
    blocks = [0] * 5 if isinstance(model, P1) else BLOCKS

    def network(ties):
        build = Graph if simple else Interactions.from_pairs
        return build(vertices, *np.array(ties).T, directed=directed)

    pairs = [(i, j) for i in range(5) for j in range(5) if (directed or i <= j) and not (simple and i == j)]
    every = (itertools.combinations if simple else itertools.combinations_with_replacement)(pairs, 4)
    alike = [
        each for each in every if sufficient(each, directed, blocks) == sufficient(ties, directed, blocks)
    ]
    weights = np.exp([model.log_prob(network(each)) for each in alike])
    assert np.count_nonzero(weights) > 2
    draws = model.replicates_given_degrees(network(ties), 12_000, np.random.default_rng(1))
    spaced = map(outcome, itertools.islice(draws, 0, None, 6))
    assert_frequencies(spaced, dict(zip(alike, weights / weights.sum(), strict=True)))


ACROSS = np.kron([[0, 1], [1, 0]], [[0.3, 0.03], [0.03, 0.3]]).tolist()


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (DegreeCorrectedSBM(ACROSS, modes=list("uuii")), {"blocks": "block"}),
        (PoissonSBM(ACROSS, modes=list("uuii")), {"blocks": "block"}),
        (P1(-3.5, 2.0, alpha=[0, 0.5, -0.5]), {}),
    ],
    ids=["two-mode graph", "two-mode counts", "p1"],
)
def test_the_true_model_is_rarely_rejected(model, options):
    fits = (type(model).fit(model.simulate(150, seed=seed), **options) for seed in range(12))
    assert_rate(
        [netstore.check(fit, replicates=19, seed=1).p_value <= 0.1 for fit in fits], 0.1, side="greater"
    )


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (DegreeCorrectedSBM([[0.03, 0.003], [0.003, 0.03]], weights=[0.5, 1, 1.5]), {"blocks": "block"}),
        (P1(-5.0, 2.0, alpha=[0, 0.5]), {}),
    ],
    ids=["degree-corrected", "p1"],
)
def test_a_sparse_draw_is_not_blamed_for_the_triangles_that_noise_adds(model, options):
    fits = (type(model).fit(model.simulate(400, seed=seed), **options) for seed in range(30))
    assert_rate([not fit.adequate for fit in fits], 0.01, side="greater")


def test_clustering_is_still_found(cli, tmp_path):
    ring = [f"{vertex},{(vertex + step) % 60}" for vertex in range(60) for step in (1, 2, 3)]
    (tmp_path / "ring.csv").write_text("\n".join(["source,target", *ring]))
    found = cli(
        "check", "p1", tmp_path / "ring.csv", "--undirected", "--kind", "graph", "--seed", 1, "--json"
    )
    assert found["p_value"] == 0.01 and "given the data's degrees" in found["notes"][0]


def test_a_check_of_no_interactions_says_so():
    empty = Interactions.from_lists(["ab"]).take(np.arange(0))
    with pytest.raises(netstore.InputError, match="nothing to check"):
        netstore.check(PoissonSBM.fit(empty, seed=1))
