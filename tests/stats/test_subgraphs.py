"""Subgraph counts and distances, against recounts that are short enough to check by eye."""

import itertools

import networkx as nx
import numpy as np
import pytest

from netstore.core.errors import InputError
from netstore.models import ErdosRenyi
from netstore.networks import Graph, Vertices
from netstore.stats import subgraphs
from netstore.stats.distances import distance_counts

CASES = [
    (size, p, directed)
    for size, p in [(0, 0), (1, 0), (7, 0.6), (90, 0.03), (70, 0.3)]
    for directed in (0, 1)
]


def drawn(size, p, directed):
    return ErdosRenyi(p, directed=bool(directed)).simulate(size, seed=size)


def small(size, ties, directed=False):
    return Graph(Vertices.numbered(size), [s for s, _ in ties], [t for _, t in ties], directed=directed)


@pytest.mark.parametrize("case", CASES)
def test_shared_partners_are_entries_of_the_squared_matrix(case):
    graph = drawn(*case)
    matrix = graph.adjacency().toarray()
    assert np.array_equal(subgraphs.shared_partners(graph), (matrix @ matrix)[graph.source, graph.target])
    either = np.maximum(matrix, matrix.T)
    assert subgraphs.triangles(graph) == np.trace(either @ either @ either) // 6
    assert subgraphs.shared_partner_counts(graph).sum() == graph.rows
    weighted = matrix * np.add.outer(np.arange(graph.size), (1 + graph.directed) * np.arange(graph.size))
    sums = subgraphs.triangle_sums(graph, weighted[graph.source, graph.target])
    assert np.array_equal(sums, (weighted @ weighted)[graph.source, graph.target])


def test_each_vertex_has_the_census_of_its_triples():
    graph = drawn(12, 0.4, False)
    matrix, census = graph.adjacency().toarray(), np.zeros((12, 4))
    for triple in itertools.combinations(range(12), 3):
        census[list(triple), matrix[np.ix_(triple, triple)].sum() // 2] += 1
    assert np.array_equal(subgraphs.vertex_triads(graph), census)


@pytest.mark.parametrize("case", CASES)
def test_distances_match_networkx(case):
    graph = drawn(*case)
    peer = nx.from_numpy_array(graph.adjacency().toarray(), create_using=nx.DiGraph)
    for sources in (None, np.arange(0, graph.size, 3), np.zeros(min(2, graph.size), int)):
        starts = range(graph.size) if sources is None else sources
        lengths = [d for s in starts for d in nx.single_source_shortest_path_length(peer, s).values() if d]
        found = distance_counts(graph, sources)
        assert np.array_equal(found.counts, np.bincount(np.array(lengths, int), minlength=1))
        assert found.unreachable == len(starts) * (graph.size - 1) - len(lengths)


def test_transitivity_matches_networkx():
    graph = drawn(70, 0.3, False)
    peer = nx.from_numpy_array(graph.adjacency().toarray())
    assert subgraphs.transitivity(graph) == pytest.approx(nx.transitivity(peer))


def test_the_density_of_example_6_24():
    graph = small(3, [(0, 1), (0, 2), (1, 0), (2, 1)], directed=True)
    assert subgraphs.induced_density(graph, small(2, [(0, 1)], directed=True)) == pytest.approx(2 / 6)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("size", [1, 2, 3, 4])
def test_a_density_is_the_share_of_injections(size, directed):
    graph = drawn(7, 0.5, directed)
    matrix = graph.adjacency().toarray()
    seen = [matrix[np.ix_(rows, rows)].tobytes() for rows in itertools.permutations(range(7), size)]
    for seed in range(6):
        pattern = ErdosRenyi(0.5, directed=directed).simulate(size, seed=seed)
        exact = seen.count(pattern.adjacency().toarray().tobytes()) / len(seen)
        assert subgraphs.induced_density(graph, pattern) == pytest.approx(exact)
        sampled = subgraphs.induced_density(graph, pattern, draws=20_000, seed=1)
        assert abs(sampled - exact) <= 4 * np.sqrt(exact / 20_000) + 1e-12


def test_an_exact_density_past_the_limit_is_refused():
    with pytest.raises(InputError, match="`draws`"):
        subgraphs.induced_density(drawn(1000, 0.001, False), small(4, [(0, 1)]))
