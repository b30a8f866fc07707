"""The growth laws: their samplers against enumeration, their streams, and their fits."""

import itertools
import math
from collections import Counter
from dataclasses import replace

import networkx as nx
import numpy as np
import polars as pl
import pytest

from netstore.core.errors import FitError, InputError
from netstore.models import ErdosRenyi, PreferentialAttachment, RandomWalk
from netstore.models.graphs.process import record
from netstore.models.growth.attachment_likelihood import Attachments, in_peeling_order
from netstore.models.growth.base import tie_order
from netstore.models.growth.walk_likelihood import Steps
from netstore.networks import Graph, TieChanges, Vertices
from tests.laws import assert_frequencies, assert_rate
from tests.models.latent.enumeration import assert_sampler_follows_law, every_graph

LAWS = [
    PreferentialAttachment(1, -0.5),
    PreferentialAttachment(2, 1.0, directed=True),
    RandomWalk(0.2, 1.5),
    RandomWalk(0.0, 3.0, "degree"),
]


def nothing(model):
    return model.simulate(0, seed=0)


@pytest.mark.parametrize("model", LAWS, ids=repr)
def test_frequencies_on_four_vertices(model):
    assert_sampler_follows_law(model, draws=600)


@pytest.mark.parametrize("model", [PreferentialAttachment(2, -1.5), RandomWalk(0.1, 1.0)], ids=repr)
def test_growing_a_smaller_draw_gives_the_law_on_five_vertices(model):
    rng = np.random.default_rng(1)
    law = {graph.keys.tobytes(): math.exp(model.log_prob(graph)) for graph in every_graph(5, False)}
    assert_frequencies([model.draw(5, rng, past=model.draw(4, rng)).keys.tobytes() for _ in range(600)], law)


@pytest.mark.parametrize(("m", "delta"), [(1, 0.0), (3, -2.9), (4, 7.0)])
def test_the_attachment_likelihood_is_the_sum_over_orders(m, delta):
    graph = PreferentialAttachment(m, delta).simulate(400, seed=1)
    weights, expected = np.full(400, float(delta)), 0.0
    for vertex in range(400):
        targets = graph.source[graph.target == vertex]
        if vertex > m:
            orders = weights[np.array(list(itertools.permutations(targets)))]
            expected += np.log((orders / (weights[:vertex].sum() - orders.cumsum(1) + orders)).prod(1).sum())
        weights[targets] += 1
        weights[vertex] += len(targets)
    assert PreferentialAttachment(m, delta).log_prob(graph) == pytest.approx(expected, abs=1e-4)


def test_attachment_from_an_uneven_graph_is_by_degree_plus_delta():
    star = Graph(Vertices.numbered(4), [0, 0], [1, 2])
    rng, model = np.random.default_rng(2), PreferentialAttachment(1, 0.5)
    drawn = (model.draw(5, rng, past=star) for _ in range(500))
    chosen = [int(graph.source[graph.target == 4][0]) for graph in drawn]
    assert_frequencies(chosen, dict(enumerate(np.array([2.5, 1.5, 1.5, 0.5]) / 6)))
    with pytest.raises(InputError, match="Raise delta"):
        PreferentialAttachment(1, -0.5).draw(5, rng, past=star)


def test_degrees_follow_the_limiting_law():
    m, delta = 3, 2.0
    shares = np.bincount(PreferentialAttachment(m, delta).simulate(50_000, seed=1).degrees) / 50_000
    expected = (2 + delta / m) / (m + 2 + delta + delta / m)
    for degree in range(m, 12):
        assert abs(shares[degree] - expected) < 4 * math.sqrt(expected / 50_000)
        expected *= (degree + delta) / (degree + 3 + delta + delta / m)


@pytest.mark.parametrize("start", ["uniform", "degree"])
def test_the_likelihoods_of_a_walks_orders_add_up_to_the_graphs(start):
    model, ties = RandomWalk(0.3, 1.2, start), [(0, 1), (1, 2), (0, 2), (2, 3), (0, 3), (1, 4)]
    total = 0.0
    for order in itertools.permutations(range(1, 5)):
        steps = pl.DataFrame({"step": [0, *order, 5]})
        graph = Graph(Vertices.numbered(5), *np.transpose(ties), attributes=steps)
        arrivals = tie_order(graph, None)
        scored = Steps.of(arrivals, 30)
        if len(scored.brings) == 5 and list(arrivals.vertex_order()) == [0, 1, 2, 3, 4]:
            total += math.exp(scored.log_likelihood(0.3, scored.reaching(1.2), start))
    assert total == pytest.approx(math.exp(model.log_prob(graph)))


@pytest.mark.parametrize("model", LAWS, ids=repr)
def test_a_stream_is_the_draw_however_it_is_cut(model):
    whole = model.evolve(nothing(model), np.random.default_rng(3)).advance(200, 10**6)
    stream, blocks = model.evolve(nothing(model), np.random.default_rng(3)), []
    for until, limit in itertools.product([0.5, 1, 2, 7.5, 200], [1, 3, 50, 1000]):
        blocks.append(stream.advance(until, limit))
    assert all(map(np.array_equal, whole, TieChanges.joined(blocks)))
    assert np.isin(model.simulate(stream.vertex_count, seed=3).keys, stream.graph().keys).all()


def test_a_change_keeps_the_graph_and_a_refused_one_changes_nothing():
    model = PreferentialAttachment(1)
    stream = model.evolve(nothing(model), np.random.default_rng(1))
    stream.advance(50, 1000)
    with pytest.raises(InputError, match="Raise delta"):
        stream.change(PreferentialAttachment(3, -2.0))
    stream.change(PreferentialAttachment(3, -0.5))
    assert Counter(stream.advance(60, 1000).time) == dict.fromkeys(range(51, 61), 3)
    assert stream.graph().rows == 49 + 30


def test_delta_is_covered_with_or_without_the_order():
    known, rebuilt = [], []
    for seed in range(60):
        graph = PreferentialAttachment(2, 1.0).simulate(300, seed=seed)
        shuffled = graph.induced(np.random.default_rng(seed).permutation(300))
        known.append(PreferentialAttachment.estimate(graph).parameters["delta"].covers(1))
        fit = PreferentialAttachment.estimate(shuffled)
        rebuilt.append(fit.parameters["delta"].covers(1))
    assert_rate(known, 0.95)
    assert_rate(rebuilt, 0.95)
    assert fit.model.m == 2 and fit.log_likelihood is None and "rebuilt" in fit.notes[0]


def test_peeling_finds_the_cores():
    graph = in_peeling_order(ErdosRenyi(0.03).simulate(300, seed=1))
    cores = nx.core_number(nx.from_numpy_array(graph.adjacency().toarray()))
    brought = Attachments.of(graph).brought
    assert list(np.maximum.accumulate(brought[::-1])[::-1]) == [cores[vertex] for vertex in range(300)]


def test_the_order_can_come_from_an_attribute_or_a_history():
    model = PreferentialAttachment(2, 0.5)
    graph = model.simulate(200, seed=4)
    expected = PreferentialAttachment.fit(graph).parameters["delta"].estimate
    labelled = replace(graph, vertices=Vertices.numbered(200, pl.DataFrame({"born": np.arange(200) / 7})))
    shuffled = labelled.induced(np.random.default_rng(0).permutation(200))
    history = record(model.evolve(nothing(model), np.random.default_rng(4)), 200)
    for fit in (PreferentialAttachment.fit(shuffled, order="born"), PreferentialAttachment.fit(history)):
        assert fit.parameters["delta"].estimate == pytest.approx(expected, abs=1e-4)


def test_a_path_has_an_infinite_delta_and_a_triangle_none():
    path = Graph(Vertices.numbered(30), np.arange(29), np.arange(1, 30), ordered=True)
    delta = PreferentialAttachment.estimate(path).parameters["delta"]
    assert delta.estimate == delta.high == math.inf
    with pytest.raises(FitError, match="says nothing"):
        PreferentialAttachment.fit(ErdosRenyi(1.0).simulate(3))


def test_a_walks_parameters_are_covered():
    model = RandomWalk(0.3, 2.0, "degree")
    fits = [RandomWalk.estimate(model.simulate(150, seed=seed)) for seed in range(25)]
    assert_rate([fit.parameters["alpha"].covers(0.3) for fit in fits], 0.95)
    assert_rate([fit.parameters["length"].covers(2.0) for fit in fits], 0.95)
    assert all(fit.model.start == "degree" for fit in fits)
    with pytest.raises(InputError, match="order in which the ties formed"):
        RandomWalk.estimate(ErdosRenyi(0.2).simulate(20, seed=1))


@pytest.mark.parametrize("rest", [0.3, 50.0, 1e6])
@pytest.mark.parametrize("places", [1, 64], ids=["integrated", "summed"])
def test_a_set_of_targets_has_the_chance_of_all_its_orders(rest, places):
    from netstore.models.growth.attachment_kernels import log_probability

    weights = np.array([0.5, 1, 2, 7, 40])
    orders = np.array(list(itertools.permutations(weights)))
    expected = (orders / (rest + orders.cumsum(axis=1))).prod(axis=1).sum()
    found = log_probability(np.array([0, 5]), weights, np.array([rest + weights.sum()]), np.empty(places))
    assert found == pytest.approx(np.log(expected), abs=1e-7)
