import math

import numpy as np
import pytest

from netstore import Graph, InputError, Vertices
from netstore.models import ERGM, P1, DyadIndependence
from netstore.networks.pairs import PossiblePairs
from netstore.numerics.ragged import key_pairs
from tests.laws import assert_frequencies, assert_mean, assert_rate
from tests.models.exponential import published
from tests.models.exponential.recount import every_graph, matrix, normalised, outcome

ALPHA, BETA = np.array([0.5, -1, 0, 0.8]), np.array([0, 0.6, -0.7, 0.2])
THETA = np.arange(16).reshape(4, 4) % 5 / 2 - 2
RHO = np.add.outer(ALPHA, ALPHA)

#: Each model, with its matrices theta and rho of eq. 2.5.
LAWS = [
    (P1(-1.5, 1.2, ALPHA, BETA), -1.5 + np.add.outer(ALPHA, BETA), 1.2),
    (P1(-0.5, alpha=ALPHA, directed=False), RHO - 0.5, 0),
    (DyadIndependence(THETA, RHO), THETA, RHO),
    (DyadIndependence(RHO, directed=False), RHO, 0),
]


@pytest.mark.parametrize(("model", "theta", "rho"), LAWS)
def test_on_four_vertices_probabilities_and_draws_follow_the_enumerated_law(model, theta, rho):
    def log_weight(y):
        return (theta * y).sum() / (2 - model.directed) + (rho * y * y.T).sum() / 2

    graphs, rng = list(every_graph(4, model.directed)), np.random.default_rng(1)
    law = normalised({outcome(graph): log_weight(matrix(graph)) for graph in graphs})
    for graph in graphs[:: len(graphs) // 32]:
        assert model.log_prob(graph) == pytest.approx(math.log(law[outcome(graph)]))
    assert_frequencies((outcome(model.draw(4, rng)) for _ in range(3000)), law)
    full, lacking = (law[outcome(graph)] for graph in (graphs[-1], graphs[len(graphs) // 2 - 1]))
    assert model.tie_probability(graphs[-1], np.array([0]), np.array([1])) == pytest.approx(
        [full / (full + lacking)]
    )


@pytest.mark.parametrize(("model", "theta", "rho"), LAWS)
def test_a_large_draw_is_consistent_under_selection(model, theta, rho):
    graph, small = model.simulate(400, seed=1), list(every_graph(2, model.directed))
    first, second = (ends.ravel() for ends in np.meshgrid(np.arange(0, 400, 4), np.arange(1, 400, 4)))
    states = zip(graph.has_ties(first, second).tolist(), graph.has_ties(second, first).tolist(), strict=True)
    assert_frequencies(
        states, {(matrix(g)[0, 1], matrix(g)[1, 0]): math.exp(model.log_prob(g)) for g in small}
    )


def test_a_sparse_draw_with_spread_effects_has_the_exact_mean():
    rng = np.random.default_rng(1)
    alpha, beta = rng.normal(0, 1.5, (2, 300))
    odds = np.exp(-7 + np.add.outer(alpha, beta))
    both = odds * odds.T * math.exp(3)
    chance = (odds + both) / (1 + odds + odds.T + both)
    assert_mean(
        [P1(-7, 3, alpha, beta).draw(300, rng).rows for _ in range(100)], chance.sum() - chance.trace()
    )


def test_sampson_matches_the_exact_references(data):
    graph = published.load(data, "sampson")
    fit = P1.fit(graph)
    assert published.rounded(fit, "theta", "rho") == [-1.1924, 0.7177, 3.6996, 0.6693]
    assert round(fit.log_likelihood, 4) == -139.7022 and fit.model.log_prob(graph) == pytest.approx(
        fit.log_likelihood
    )
    assert published.rounded(DyadIndependence.fit(graph), "theta", "rho") == [-1.76, 0.2049, 2.3196, 0.4141]
    assert P1.fit(graph, base="7").parameters["alpha.1"].estimate == pytest.approx(
        -fit.parameters["alpha.7"].estimate
    )


@pytest.mark.parametrize("directed", [False, True])
def test_the_fit_by_classes_equals_a_fit_with_a_term_for_each_vertex(directed):
    drawn = P1(-1.6, 1.0 * directed, [0, 0.5, 0, -3], directed=directed).simulate(20, seed=3)
    people = Vertices.numbered(20).to_frame().rename({"vertex": "who"}).cast(int)
    graph = Graph.from_keys(Vertices.numbered(20, people), drawn.keys, directed=directed)
    terms = "edges + mutual + nodeofactor(who) + nodeifactor(who)" if directed else "edges + nodefactor(who)"
    fit, plain = P1.fit(graph, base="0"), ERGM.fit(graph, terms=terms)
    assert fit.not_finite and fit.log_likelihood == pytest.approx(plain.log_likelihood)
    for ours, theirs in zip(fit.parameters.values(), plain.parameters.values(), strict=True):
        assert (ours.estimate, ours.se) == pytest.approx((theirs.estimate, theirs.se), abs=1e-4)
    shuffled = graph.induced(np.random.default_rng(1).permutation(20))
    assert fit.model.log_prob(shuffled) == pytest.approx(fit.log_likelihood)


def test_the_interval_for_rho_is_centred_on_the_truth_though_the_estimate_is_not():
    found = [P1.estimate(P1(-3, 2.5).simulate(60, seed=seed)).parameters["rho"] for seed in range(150)]
    assert_mean([(each.low + each.high) / 2 for each in found], 2.5)
    assert np.mean([each.estimate for each in found]) > 2.5 + 4 * found[0].se / math.sqrt(len(found))


def test_intervals_cover_simulated_parameters():
    model = P1(-1.5, 1.0, [0, 0.5, -0.5], [0, -0.5])
    fits = [P1.estimate(model.simulate(100, seed=seed)) for seed in range(60)]
    for label, value in {"theta": -1.5, "rho": 1.0, "alpha.1": 0.5, "beta.3": -0.5}.items():
        assert_rate([fit.parameters[label].covers(value) for fit in fits], 0.95)
    fits = [
        DyadIndependence.estimate(DyadIndependence(-2.5, 2).simulate(50, seed=seed)) for seed in range(200)
    ]
    assert_rate([fit.parameters["rho"].covers(2) for fit in fits], 0.95)


@pytest.mark.parametrize("directed", [False, True])
def test_every_graph_of_three_vertices_and_every_extreme_is_an_answer(directed):
    complete = Graph(Vertices.numbered(9), *key_pairs(PossiblePairs(9, directed).keys()), directed=directed)
    star = Graph(Vertices.numbered(9), [0] * 8, range(1, 9), directed=directed)
    for graph in (*every_graph(2, directed), *every_graph(3, directed), complete, star):
        fit = P1.fit(graph)
        assert fit.not_finite and fit.model.log_prob(graph) == pytest.approx(fit.log_likelihood, abs=1e-6)
    assert DyadIndependence.fit(complete).not_finite


def test_parameters_that_do_not_suit_the_graph_are_refused():
    with pytest.raises(InputError, match="Leave rho and beta out"):
        P1(0, rho=1, directed=False)
    with pytest.raises(InputError, match="rho must be symmetric"):
        DyadIndependence(0, THETA)
    with pytest.raises(InputError, match="infinite effect"):
        P1.fit(Graph(Vertices.numbered(4), [0], [1]), base="3")
