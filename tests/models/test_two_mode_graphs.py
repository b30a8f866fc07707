"""Graph models on two-mode data, against closed forms and enumeration."""

import math
from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl
import pytest

import netstore
from netstore import Graph, InputError, Vertices
from netstore.models import ERGM, SBM, ErdosRenyi, PoissonSBM, model_class
from netstore.models.exponential import distribution
from tests.laws import assert_mean, assert_rate

#: Whether ties have a direction, and whether items can send them too.
KINDS = [(False, False), (True, False), (True, True)]
PLANTED = np.kron([[0, 1], [1, 0]], [[0.4, 0.04], [0.04, 0.4]])
BLOCK_MODES = ["user", "user", "item", "item"]


def two_mode(users, items, ties, directed=False):
    modes = pl.DataFrame({"vertex_mode": ["user"] * users + ["item"] * items})
    return Graph(Vertices.numbered(users + items, modes), *np.reshape(ties, (-1, 2)).T, directed=directed)


def possible(users, items, both_ways):
    pairs = list(product(range(users), range(users, users + items)))
    return pairs + [pair[::-1] for pair in pairs if both_ways]


def assert_two_mode(network, like):
    modes = network.vertices.attribute("vertex_mode")
    assert network.modes == like.modes and network.rows
    assert (modes.gather(network.source) != modes.gather(network.target)).all()
    if like.directed:
        assert set(modes.gather(network.source)) == set(
            like.vertices.attribute("vertex_mode").gather(like.source)
        )


@pytest.mark.parametrize(("directed", "both_ways"), KINDS)
def test_only_the_possible_pairs_are_counted(directed, both_ways):
    complete = two_mode(2, 2, possible(2, 2, both_ways), directed)
    assert ErdosRenyi.fit(complete).parameters["p"].estimate == 1
    pairs = possible(6, 4, both_ways)
    graph = two_mode(6, 4, pairs[::4], directed)
    assert graph.pairs == len(pairs)
    likelihood = len(pairs) * (math.log(0.25) / 4 + 3 * math.log(0.75) / 4)
    fits = ErdosRenyi.fit(graph), SBM.fit(graph, blocks=2), ERGM.fit(graph, terms="edges")
    assert [next(iter(fit.parameters.values())).estimate for fit in fits] == pytest.approx(
        [0.25, 0.25, -math.log(3)]
    )
    for fit in fits:
        assert (fit.log_likelihood, fit.model.log_prob(graph)) == pytest.approx((likelihood, likelihood))
        draws = [fit.model.simulate(10, seed=seed) for seed in range(60)]
        assert_mean([draw.rows for draw in draws], len(pairs) / 4)
        assert all(graph.possible.contains(draw.source, draw.target).all() for draw in draws)


@pytest.mark.parametrize("name", ["sbm", "degree-corrected-sbm", "bayesian-sbm", "poisson-sbm"])
@pytest.mark.parametrize(("directed", "both_ways"), KINDS)
def test_blocks_are_found_within_each_mode(name, directed, both_ways):
    table = np.triu(PLANTED) if directed and not both_ways else PLANTED
    family = PoissonSBM if name == "poisson-sbm" else SBM
    drawn = family(table, blocks=[0, 0, 1, 1, 2, 3], modes=BLOCK_MODES, directed=directed).simulate(
        150, seed=1
    )
    fit = model_class(name).fit(drawn, seed=1)
    assert fit.blocks == 4 and fit.adequate
    assert (fit.memberships["block"] == drawn.vertices.attribute("block")).mean() > 0.97
    assert len(fit.parameters) == 4 * (1 + both_ways) + 4
    assert_two_mode(fit.model.simulate(150, seed=1), drawn)
    assert name != "sbm" or netstore.check(fit, replicates=19, seed=1).p_value > 0.05


def test_a_graph_without_blocks_gets_one_for_each_mode_and_intervals_that_cover():
    model = ErdosRenyi(p=0.1, modes=["user", "user", "user", "item"])
    graphs = [model.simulate(120, seed=seed) for seed in range(60)]
    assert [SBM.fit(graph, seed=1).blocks for graph in graphs[:3]] == [2] * 3
    fits = [ErdosRenyi.fit(graph) for graph in graphs]
    assert_rate([fit.parameters["p"].covers(0.1) for fit in fits], 0.95, side="less")
    assert sum(fit.adequate for fit in fits) >= 54


def test_given_blocks_are_split_by_mode():
    graph = two_mode(4, 2, [(0, 4), (0, 5), (1, 4), (2, 4)])
    ages = graph.vertices.attributes.with_columns(age=pl.Series(["old", "old", "young", "young", None, None]))
    fit = SBM.fit(replace(graph, vertices=Vertices(graph.vertices.names, ages)), blocks="age")
    found = {name: each.estimate for name, each in fit.parameters.items() if name.startswith("p")}
    assert found == {"p[item,user old]": 0.75, "p[item,user young]": 0.25}


@pytest.mark.parametrize(
    ("directed", "both_ways", "terms", "items"),
    [
        (False, False, "edges + gwdsp(0.5)", 3),
        (True, False, "edges + istar(2)", 3),
        (True, True, "edges + mutual + ostar(2)", 2),
    ],
)
def test_an_ergm_and_its_chain_agree_with_enumeration(monkeypatch, directed, both_ways, terms, items):
    pairs = possible(2, items, both_ways)
    graphs = [
        two_mode(2, items, np.array(pairs)[np.array(kept)], directed)
        for kept in product([False, True], repeat=len(pairs))
    ]
    statistics = np.array(
        [
            list(ERGM.statistics(replace(graph, vertices=Vertices.numbered(graph.size)), terms).values())
            for graph in graphs
        ]
    )
    coefficients = np.array([-0.7, 0.6, -0.3])[: statistics.shape[1]]
    weights = np.exp(statistics @ coefficients)
    sender = "user" if directed and not both_ways else None
    model = ERGM(terms, coefficients, directed, graphs[0].vertices, sender=sender)
    assert np.exp([model.log_prob(graph) for graph in graphs]) == pytest.approx(weights / weights.sum())
    monkeypatch.setattr(distribution, "FEW_PAIRS", 0)
    draws = list(model.replicates(graphs[0], 1500, np.random.default_rng(1)))
    numbers = {graph.keys.tobytes(): number for number, graph in enumerate(graphs)}
    drawn = statistics[[numbers[draw.keys.tobytes()] for draw in draws]]
    for column, mean in zip(drawn.T, weights @ statistics / weights.sum(), strict=True):
        assert_mean(column, mean)


def test_a_large_ergm_is_recovered_exactly_and_by_monte_carlo():
    table = {"vertex_mode": ["user", "user", "user", "item"], "age": [0, 1, 2, 0]}
    graph = ERGM("edges + nodecov(age)", [-4, 0.5], vertices=table).simulate(400, seed=1)
    fit = ERGM.fit(graph, terms="edges + nodecov(age)")
    assert fit.parameters["edges"].covers(-4) and fit.adequate
    graph = ERGM("edges + gwdegree(0.5)", [-2, -1], vertices=table).simulate(80, seed=1)
    fit = ERGM.fit(graph, terms="edges + gwdegree(0.5)", effective_size=100, seed=1)
    assert fit.parameters["edges"].covers(-2)
    assert_two_mode(fit.model.simulate(80, seed=1), graph)


def test_a_comparison_scores_possible_pairs_and_models_that_keep_modes_apart():
    graph = SBM(PLANTED, modes=BLOCK_MODES).simulate(100, seed=1)
    found = netstore.compare(graph, seed=1)
    names = [score.name for score in found.models]
    assert "sbm" in names[0] and all(model_class(name).two_mode_version for name in names)
    # The entropy of an absent pair being a hidden tie, were ties independent and equally likely.
    share = 0.1 * graph.rows / (graph.pairs - 0.9 * graph.rows)
    entropy = -share * math.log2(share) - (1 - share) * math.log2(1 - share)
    assert found.models[names.index("erdos-renyi")].log_loss == pytest.approx(entropy, rel=0.25)


def test_what_two_modes_rule_out_is_refused():
    graph = two_mode(3, 3, possible(3, 3, False)[::2])
    for attempt, words in [
        (lambda: netstore.fit("latent-space", graph), "would join vertices of one mode"),
        (lambda: ERGM.fit(graph, terms="edges + triangle"), "needs triangles"),
        (lambda: SBM.fit(graph, blocks=1), "from 2 to"),
        (lambda: ErdosRenyi.fit(two_mode(2, 2, [(0, 1)])), "within one mode"),
        (lambda: SBM([[0.1, 0.1], [0.1, 0]], modes=["user", "item"]), "no ties between them"),
    ]:
        with pytest.raises(InputError, match=words):
            attempt()
