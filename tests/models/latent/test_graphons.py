"""Erdős-Rényi, graphons, and finite and relative exchangeability."""

import math
from dataclasses import replace

import numpy as np
import pytest

import netstore
from netstore.core.errors import InputError
from netstore.models import (
    ErdosRenyi,
    FiniteExchangeable,
    GeneralisedSBM,
    Graphon,
    LatentSpace,
    Relative,
    SparseGraphon,
)
from netstore.models.latent.densities import subgraph_densities
from netstore.networks import Graph, Provenance, Vertices
from netstore.stats.subgraphs import triangles
from tests.laws import assert_mean, assert_rate
from tests.models.latent.enumeration import assert_sampler_follows_law, every_graph

PATH = [[0, 1], [1, 2], [2, 3]]
LAWS = {
    "erdos-renyi": ErdosRenyi(0.3),
    "theta": ErdosRenyi(theta=2.5),
    "formula": Graphon("u * v"),
    "grid": Graphon([[0.9, 0.1], [0.1, 0.4]], widths=[1, 3]),
    "positions": Graphon("(u + v) / 2", positions=[0.1, 0.9, 0.5]),
    "sparse": SparseGraphon("(u + v) / 2", scale=1.5, sparsity=0.5),
    "shapes": FiniteExchangeable([PATH, [[0, 1], [1, 2], [0, 2]]], [2, 1]),
    "selected shapes": FiniteExchangeable([[*PATH, [3, 4], [4, 5], [1, 3]]]),
    "relative": Relative(PATH, "(1 + u * v) / 2", 0.2),
}
DIRECTED = {
    "erdos-renyi": ErdosRenyi(0.4, directed=True),
    "formula": Graphon("u * (1 + v) / 2", directed=True),
    "grid": Graphon([[0.2, 0.8], [0.1, 0.5]], directed=True),
    "relative": Relative([[0, 1], [1, 2], [2, 1]], 0.8, 0.1, reversed="u / 2", mutual=0.6, directed=True),
}


@pytest.mark.parametrize("name", LAWS)
def test_frequencies_on_four_vertices(name):
    assert_sampler_follows_law(LAWS[name])


@pytest.mark.parametrize("name", DIRECTED)
def test_directed_frequencies_on_three_vertices(name):
    assert_sampler_follows_law(DIRECTED[name], size=3)


def test_a_product_graphon_has_its_closed_form():
    triangle, model = every_graph(3, False)[-1], Graphon("u * v")
    assert math.exp(model.log_prob(triangle)) == pytest.approx(1 / 27)
    assert model.tie_probability(triangle, np.array([0]), np.array([1])) == pytest.approx(1 / 4)


def test_a_shape_is_spread_evenly_over_its_labellings():
    path = Graph(Vertices.numbered(4), *np.transpose(PATH))
    assert math.exp(LAWS["shapes"].log_prob(path)) == pytest.approx(2 / 3 / 12)
    drawn = FiniteExchangeable.fit(Graphon(0.5).simulate(9, seed=1)).model.simulate(20, seed=1)
    assert triangles(drawn) == triangles(Graphon(0.5).simulate(9, seed=1)) and drawn.size == 20


def test_a_sparse_graphon_keeps_its_mean_degree():
    model = SparseGraphon("u * v", scale=20)
    for size in (300, 3000):
        assert_mean([model.simulate(size, seed=seed).rows / (size - 1) for seed in range(20)], 2.5)


@pytest.mark.parametrize("sparse", [False, True])
def test_the_chance_of_a_tie_is_covered(sparse):
    fits = [
        ErdosRenyi.estimate(ErdosRenyi(0.05).simulate(40, seed=seed), sparse=sparse) for seed in range(200)
    ]
    name, truth = ("theta", 2.0) if sparse else ("p", 0.05)
    assert_rate([fit.parameters[name].covers(truth) for fit in fits], 0.95)


def test_empty_and_tiny_graphs_are_answers():
    empty = ErdosRenyi.fit(ErdosRenyi(0.0).simulate(10))
    assert empty.log_likelihood == 0 == empty.parameters["p"].low < empty.parameters["p"].high
    assert ErdosRenyi.fit(ErdosRenyi(0.5).simulate(1)).model is None
    for p, size in [(0.0, 2), (1.0, 2), (0.0, 9), (1.0, 9)]:
        fit = Graphon.fit(ErdosRenyi(p).simulate(size), method="smoothed", seed=1)
        assert fit.parameters["density"].estimate == p and fit.model.simulate(size).rows == p * math.comb(
            size, 2
        )
    with pytest.raises(InputError, match="one of p"):
        ErdosRenyi(p=0.1, theta=1)


def test_a_graphons_densities_are_covered():
    found = [subgraph_densities(Graphon("u * v").simulate(120, seed=seed), 0.95) for seed in range(100)]
    for name, truth in {"density": 1 / 4, "triangles": 1 / 27, "two_stars": 3 * (1 / 12 - 1 / 27)}.items():
        assert_rate([each[name].covers(truth) for each in found], 0.95)


@pytest.mark.parametrize("w", ["u * v", "0.8 * exp(-4 * abs(u - v))", 0.3])
def test_both_estimates_come_close_to_the_chances(w):
    model = Graphon(w)
    graph = model.simulate(300, seed=1)
    source, target = np.triu_indices(300, 1)
    positions = graph.vertices.attribute("position").to_numpy()
    truth = model.kernel(positions[source], positions[target])
    for method in ("blocks", "smoothed"):
        fit = Graphon.fit(graph, method=method, seed=1)
        error = np.mean((fit.model.tie_probability(graph, source, target) - truth) ** 2)
        assert error < 0.12 * truth.var() + 1e-4
        assert np.isfinite(fit.log_likelihood) and fit.model.simulate(300).vertices.names.equals(
            graph.vertices.names
        )


def test_a_sparse_fit_has_the_same_chances_at_the_observed_size():
    graph = SparseGraphon([[1, 0.1], [0.1, 1]], scale=30).simulate(150, seed=1)
    dense, sparse = (law.fit(graph, seed=1) for law in (Graphon, SparseGraphon))
    assert sparse.log_likelihood == pytest.approx(dense.log_likelihood)
    assert sparse.model.scale == pytest.approx(30, rel=0.2)


@pytest.mark.parametrize("directed", [False, True])
def test_chances_relative_to_a_reference_are_covered(directed):
    reference = ErdosRenyi(0.3, directed=directed).simulate(40, seed=0)
    truth = {"tied": 0.6, "untied": 0.1} | ({"reversed": 0.3, "mutual": 0.8} if directed else {})
    model, rng = Relative(reference, directed=directed, **truth), np.random.default_rng(1)
    shuffled = (model.simulate(40, seed=seed).induced(rng.permutation(40)) for seed in range(60))
    fits = [Relative.estimate(graph, covariates={"other": reference}) for graph in shuffled]
    for name, value in truth.items():
        assert_rate([fit.parameters[name].covers(value) for fit in fits], 0.95)
    if not directed:
        assert_rate([fit.parameters["log_odds_ratio"].covers(math.log(1.5 * 9)) for fit in fits], 0.95)


def test_a_missing_or_unrelated_reference_is_named():
    graph = replace(Relative.example().simulate(10, seed=1), provenance=Provenance())
    with pytest.raises(InputError, match="`covariates`"):
        Relative.fit(graph)
    with pytest.raises(InputError, match="shares no vertex name"):
        Relative.fit(graph, reference=Graph(Vertices(["a", "b"]), [0], [1]))


@pytest.mark.parametrize(
    ("model", "size", "options"),
    [
        (Graphon.example(), 150, {}),
        (Graphon([[0.6, 0.05], [0.05, 0.4]]), 120, {"method": "smoothed"}),
        (SparseGraphon("u * v", scale=20.0), 600, {}),
        (GeneralisedSBM.example(), 120, {}),
    ],
)
def test_a_check_seldom_rejects_a_true_graphon_that_a_grid_was_fitted_to(model, size, options):
    graphs = (model.simulate(size, seed=seed) for seed in range(8))
    fits = (type(model).fit(graph, starts=1, sweeps=8, seed=1, **options) for graph in graphs)
    rejections = sum(netstore.check(fit, replicates=39, seed=1).p_value <= 0.05 for fit in fits)
    assert rejections <= 2  # At the level 5%, three or more of eight have the probability 0.006.


def test_a_check_rejects_a_grid_that_misses_the_clustering():
    graph = LatentSpace(2.0, variance=9.0).simulate(150, seed=1)
    assert netstore.check(Graphon.fit(graph, blocks=2, seed=1), replicates=39, seed=1).p_value <= 0.05
