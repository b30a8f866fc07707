"""Checks by simulation pass the law that made the data, and catch one that did not."""

import networkx as nx
import numpy as np
import polars as pl
import pytest

import netstore
from netstore.core.errors import FitError
from netstore.models import ErdosRenyi, Levy, Rewiring
from netstore.networks import Graph, Vertices
from tests.laws import assert_rate


def test_the_true_law_is_rarely_rejected():
    graphs = (ErdosRenyi(p=0.15).simulate(25, seed=seed) for seed in range(30))
    checks = [netstore.check(ErdosRenyi.fit(graph), graph, replicates=19, seed=99) for graph in graphs]
    assert_rate([check.p_value <= 0.1 for check in checks], 0.1, side="greater")


def test_a_ring_of_cliques_is_not_erdos_renyi_and_its_curves_are_right():
    ring = nx.ring_of_cliques(8, 5)
    graph = Graph(Vertices.numbered(40), *np.array(ring.edges).T)
    check = netstore.check(ErdosRenyi.fit(graph), graph, seed=1)
    assert check.p_value == 0.01
    recounts = {
        "degrees": lambda k: sum(degree >= k for _, degree in ring.degree),
        "shared partners": lambda k: sum(len(nx.common_neighbors(ring, *tie)) >= k for tie in ring.edges),
        "distances": lambda k: sum(len(near) - 1 for _, near in nx.all_pairs_shortest_path_length(ring, k)),
    }
    for name, value, observed in check.bands.filter(pl.col("value") < 7).select(pl.nth(0, 1, 2)).rows():
        assert observed == recounts[name](value)


@pytest.mark.parametrize(("continuous", "run"), [(False, {}), (True, {}), (True, {"times": [0, 1, 5]})])
def test_a_history_is_checked_step_by_step(continuous, run):
    law = Rewiring(0.02, 0.4, directed=True, continuous=continuous)
    history = law.simulate(30, initial="stationary", seed=1, **run)
    right, wrong = (
        netstore.check(each.fit(history), history, replicates=19, seed=1) for each in (Rewiring, Levy)
    )
    assert right.p_value > 0.05 and wrong.p_value == 0.05
    assert "ties dissolved at a vertex" in right.bands["statistic"]


def test_an_empty_graph_is_an_answer_and_no_law_is_an_error():
    empty = Graph(Vertices.numbered(3), [], [])
    assert netstore.check(ErdosRenyi.fit(empty), empty, seed=1).p_value == 1
    lone = Graph(Vertices.numbered(1), [], [])
    with pytest.raises(FitError, match="no fitted model"):
        netstore.check(ErdosRenyi.fit(lone), lone)
