"""Each process on three vertices, against its exact transition matrix written out by enumeration."""

from functools import reduce
from itertools import combinations, permutations, product

import numpy as np
import polars as pl
import pytest
from scipy.linalg import expm

from netstore.models import (
    MODELS,
    ErdosRenyi,
    Levy,
    MarkovGraphon,
    Rewiring,
    RewiringMaps,
    build,
    model_class,
)
from netstore.networks import Graph, Vertices
from tests.laws import assert_frequencies, assert_mean

PAIRS = {False: list(combinations(range(3), 2)), True: list(permutations(range(3), 2))}
BLOCK = [0, 1, 0, 1, 1]
FORM, DISSOLVE = np.array([[0.5, 0.1], [0.1, 0.3]]), np.array([[0.2, 0.7], [0.7, 0.4]])
SKEW = np.array([[0.5, 0.2], [0.4, 0.3]])


def independent(chances, directed=False):
    """One step of independent pairs, whose chances of forming and dissolving depend on the pair."""
    each = [np.array([[1 - a, a], [b, 1 - b]]) for a, b in (chances(*pair) for pair in PAIRS[directed])]
    return reduce(np.kron, each)


def by_block(form, dissolve, block=BLOCK):
    return lambda i, j: (form[block[i], block[j]], dissolve[block[i], block[j]])


def graphon():
    return np.mean([independent(by_block(FORM, DISSOLVE, u)) for u in product((0, 1), repeat=3)], axis=0)


def mapped(form=(), dissolve=()):
    return independent(lambda *pair: (pair in form, pair in dissolve))


def jumps(rate, matrix):
    return rate * (matrix - np.eye(len(matrix)))


def pair_jumps(rates, directed=False):
    def alone(one):
        return independent(lambda *pair: rates(*pair) if pair == one else (0, 0), directed)

    return sum(jumps(1, alone(one)) for one in PAIRS[directed])


def vertex_jumps(rate, form, dissolve, directed=False):
    def at(vertex):
        return independent(lambda *pair: (form, dissolve) if vertex in pair else (0, 0), directed)

    return sum(jumps(rate, at(vertex)) for vertex in range(3))


def flips(chance, directed=False):
    return independent(lambda *_: (chance, chance), directed)


MAPS = [{"form": [[1, 0], [0, 4]]}, {"dissolve": [[0, 1]], "flip": [[1, 2]]}, {"flip": [[0, 2], [3, 4]]}]
CASES = {
    "pairs": (Rewiring(0.3, 0.6), independent(lambda *_: (0.3, 0.6))),
    "certain pairs": (Rewiring(1.0, 0.5), independent(lambda *_: (1, 0.5))),
    "blocks": (Rewiring(FORM, DISSOLVE), independent(by_block(FORM, DISSOLVE))),
    "directed blocks": (Rewiring(SKEW, DISSOLVE, directed=True), independent(by_block(SKEW, DISSOLVE), True)),
    "graphon": (MarkovGraphon(FORM, DISSOLVE), graphon()),
    "graphon formula": (
        MarkovGraphon(lambda u, v: 0.8 + 0 * u, lambda u, v: 0.5 + 0 * u, form_scale=0.5, dissolve_scale=0.6),
        independent(lambda *_: (0.4, 0.3)),
    ),
    "maps": (
        RewiringMaps(MAPS, np.array([1, 2, 1])),
        (mapped([(0, 1)]) + 2 * mapped([(1, 2)], [(0, 1), (1, 2)]) + mapped([(0, 2)], [(0, 2)])) / 4,
    ),
    "levy": (Levy(0.3), flips(0.3)),
    "levy increments": (
        Levy(increment=[ErdosRenyi(p=0.1), ErdosRenyi(p=0.7)]),
        (flips(0.1) + flips(0.7)) / 2,
    ),
    "continuous blocks": (
        Rewiring(FORM, DISSOLVE, continuous=True),
        expm(pair_jumps(by_block(FORM, DISSOLVE))),
    ),
    "directed vertex jumps": (
        Rewiring(
            SKEW, 0.2, directed=True, continuous=True, vertex_rate=0.4, vertex_form=0.3, vertex_dissolve=0.8
        ),
        expm(pair_jumps(by_block(SKEW, np.full((2, 2), 0.2)), True) + vertex_jumps(0.4, 0.3, 0.8, True)),
    ),
    "all three jumps": (
        Rewiring(
            0.1,
            0.2,
            continuous=True,
            vertex_rate=0.3,
            vertex_form=0.9,
            vertex_dissolve=0.1,
            graph_rate=0.5,
            graph_jump=MarkovGraphon(FORM, DISSOLVE),
        ),
        expm(pair_jumps(lambda *_: (0.1, 0.2)) + vertex_jumps(0.3, 0.9, 0.1) + jumps(0.5, graphon())),
    ),
    "block jumps": (
        Rewiring(0, 0, continuous=True, graph_rate=0.7, graph_jump=Rewiring(FORM, DISSOLVE)),
        expm(jumps(0.7, independent(by_block(FORM, DISSOLVE)))),
    ),
    "continuous levy": (
        Levy(0.1, ErdosRenyi(p=0.9), continuous=True, vertex_rate=0.2, vertex_flip=0.8, graph_rate=0.3),
        expm(pair_jumps(lambda *_: (0.1, 0.1)) + vertex_jumps(0.2, 0.8, 0.8) + jumps(0.3, flips(0.9))),
    ),
}


def states(law, size, steps):
    """The graph on the first three vertices at each whole time, numbered as in the matrices."""
    vertices = Vertices.numbered(size, pl.DataFrame({"block": BLOCK[:size]}))
    stream = law.evolve(Graph(vertices, [], [], directed=law.directed), np.random.default_rng(size))
    changes = stream.advance(steps, 10**9)
    bits = np.zeros((size, size), int)
    for bit, pair in enumerate(reversed(PAIRS[law.directed])):
        bits[pair] = 1 << bit
    signed = bits[changes.source, changes.target] * np.where(changes.formed, 1, -1)
    return np.bincount(np.ceil(changes.time).astype(int), signed, steps + 1).cumsum().astype(int)


def assert_transitions(seen, matrix):
    counts = np.zeros(matrix.shape, int)
    np.add.at(counts, (seen[:-1], seen[1:]), 1)
    assert counts.any(axis=1).sum() >= len(matrix) / 2
    for row, law in zip(counts, matrix, strict=True):
        if row.any():
            assert_frequencies({k: n for k, n in enumerate(row) if n}, dict(enumerate(law)))


@pytest.mark.parametrize("size", [3, 5], ids=["whole", "restricted from five vertices"])
@pytest.mark.parametrize("case", CASES)
def test_transition_frequencies_match_the_exact_matrix(case, size):
    law, matrix = CASES[case]
    compiled = law.moves(Vertices.numbered(0, pl.DataFrame(schema={"block": int}))).jump is None
    assert_transitions(states(law, size, 100_000 if compiled else 1500), matrix)


def test_relabelled_maps_are_exchangeable():
    law = RewiringMaps([{"form": [[0, 1]], "dissolve": [[1, 2]]}], relabel=True)
    moved = [mapped([tuple(sorted((i, j)))], [tuple(sorted((j, k)))]) for i, j, k in permutations(range(3))]
    assert_transitions(states(law, 3, 1500), np.mean(moved, axis=0))


def test_a_small_increment_falls_on_uniform_vertices():
    one_pair = [mapped([pair], [pair]) for pair in PAIRS[False]]
    law = Levy(increment=ErdosRenyi(p=1.0), increment_size=2)
    assert_transitions(states(law, 3, 1000), np.mean(one_pair, axis=0))


@pytest.mark.parametrize("name", [name for name in MODELS if model_class(name).value is Graph])
def test_every_graph_model_can_give_the_increments(name):
    law = model_class(name).example()
    process = Levy(increment=law, increment_size=None if law.unit == "vertex" else 20)
    assert build(process.to_dict()).simulate(12, until=3, seed=1).rows


def densities(law, times, **options):
    runs = (law.simulate(60, seed=seed, times=times, **options) for seed in range(25))
    return np.array([[wave.rows / wave.pairs for wave in run.waves()] for run in runs]).T


def test_pair_flips_from_an_empty_graph_have_the_closed_form_density():
    times = [0.5, 2.0, 9.0]
    for time, found in zip(times, densities(Levy(0.2, continuous=True), times), strict=True):
        assert_mean(found, (1 - np.exp(-0.4 * time)) / 2)


@pytest.mark.parametrize("continuous", [False, True])
def test_the_density_tends_to_the_stationary_one_and_stays_there(continuous):
    law = Rewiring(0.1, 0.4, continuous=continuous, directed=True)
    assert_mean(densities(law, [30])[0], 0.2)
    for found in densities(law, [0, 1], initial="stationary"):
        assert_mean(found, 0.2)


def test_the_stationary_graph_has_each_block_pair_at_its_own_density():
    graph = Rewiring(FORM, DISSOLVE, shares=np.array([3, 1])).start(
        400, np.random.default_rng(1), "stationary"
    )
    block = graph.vertices.attribute("block").to_numpy()
    assert_mean(block, 0.25)
    source, target = np.triu_indices(400, 1)
    for row, column in product((0, 1), repeat=2):
        cell = (block[source] == row) & (block[target] == column)
        assert_mean(graph.has_ties(source[cell], target[cell]), (FORM / (FORM + DISSOLVE))[row, column])


@pytest.mark.parametrize("case", ["blocks", "levy", "continuous blocks"])
def test_log_prob_and_tie_probability_agree_with_the_matrix(case):
    law, matrix = CASES[case]
    vertices = Vertices.numbered(3, pl.DataFrame({"block": BLOCK[:3]}))
    history = law.simulate(3, seed=4, times=range(12), initial=Graph(vertices, [0], [2]))
    ends = np.array(PAIRS[False]).T
    seen = np.array([wave.has_ties(*ends) @ [4, 2, 1] for wave in history.waves()])
    assert law.log_prob(history) == pytest.approx(np.log(matrix[seen[:-1], seen[1:]]).sum())
    ties = np.array(list(product((0, 1), repeat=3)))
    assert law.tie_probability(history.snapshot(0), *ends) == pytest.approx(matrix[seen[0]] @ ties)
