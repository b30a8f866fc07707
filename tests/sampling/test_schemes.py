"""Each scheme against its definition and its inclusion probabilities."""

from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime
from itertools import combinations, permutations, product
from math import comb, prod

import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings, strategies as st

import netstore
from netstore import InputError, sample
from netstore.models import ErdosRenyi, Hollywood
from netstore.networks import Graph, History, Interactions, Vertices
from netstore.sampling import SCHEMES, Design, draws
from netstore.sampling.population import InMemory
from tests import strategies
from tests.laws import assert_frequencies, assert_mean, assert_rate
from tests.sampling.cases import outcome, settings_for

KITE = Interactions.from_lists(["ab", "ac", "bc", "cd", "de", "ab"])
COUNTED = Interactions.from_lists(["ab", "bc", "cd"], count=[3, 1, 2])


def rows(network):
    names = network.vertices.names.to_numpy()[network.members]
    return ["".join(part) for part in np.split(names, network.offsets[1:-1])][: network.rows]


def marked(network, column):
    return dict(network.vertices.to_frame().select("vertex", column).drop_nulls().iter_rows())


def many(scheme, network, size, count=400, **options):
    population = InMemory(network)
    return [sample(scheme, population, size, seed=seed, **options) for seed in range(count)]


@settings(max_examples=30)
@given(strategies.networks, st.data())
def test_any_scheme_on_any_network_is_repeatable_and_can_be_estimated_or_is_refused(network, data):
    for scheme in SCHEMES:
        options = data.draw(settings_for(scheme, network))
        drawn = outcome(scheme, network, seed=3, **options)
        assert drawn == outcome(scheme, network, seed=3, **options)
        if not isinstance(drawn, str):
            assert (drawn.provenance.seed, drawn.provenance.parent) == (3, network.provenance)
            assert replace(drawn) == drawn
            assert drawn.vertices.names.is_in(network.vertices.names.implode()).all()
            found = netstore.estimate(drawn)
            assert found.estimates or found.unidentified
            assert not found.estimates.keys() & found.unidentified.keys()


def test_counted_rows_are_drawn_hypergeometrically():
    def counts(drawn):
        found = dict(zip(rows(drawn), drawn.weights, strict=True))
        return tuple(found.get(row, 0) for row in rows(COUNTED))

    splits = [split for split in product(range(4), repeat=3) if sum(split) == 3]
    law = {split: prod(map(comb, (3, 1, 2), split)) / comb(6, 3) for split in splits}
    assert_frequencies(map(counts, many("edges", COUNTED, 3)), law)
    chances = np.array([3, 1, 2]) / 6
    law = {s: comb(3, s[0]) * comb(3 - s[0], s[1]) * prod(chances**s) for s in splits}
    assert_frequencies(map(counts, many("edges", COUNTED, 3, replace=True)), law)


def test_bulk_thinning_has_the_hypergeometric_mean_and_variance():
    counts, rng = np.array([4 * 10**12, 10**12, 3 * 10**12]), np.random.default_rng(1)
    kept = np.array([draws.thin(counts, 6 * 10**12, rng) for _ in range(400)])
    assert (kept.sum(axis=1) == 6 * 10**12).all()
    assert_mean(kept[:, 0], 3e12)
    assert_mean((kept[:, 0] - 3e12) ** 2, 6e12 * 0.25 * 0.25)


def test_hundreds_of_millions_of_counted_interactions_are_never_expanded(data):
    flights = netstore.read(data / "edges/USairport_2010.txt", columns="source,target,count")
    drawn = sample("edges", flights, 400_000_000, seed=1)
    assert drawn.size == 400_000_000 and drawn.rows <= flights.rows
    assert sample("selection", flights, 1_000_001).size == 1_000_001


def test_uniform_interactions_and_vertices_are_uniform():
    numbered = replace(KITE, attributes=pl.DataFrame({"row": range(6)}))
    drawn = many("edges", numbered, 2)
    assert_frequencies(
        (tuple(d.attributes["row"]) for d in drawn), dict.fromkeys(combinations(range(6), 2), 1 / 15)
    )
    assert drawn[0].attributes["inclusion"].to_list() == [1 / 3] * 2
    drawn = many("vertices", KITE, 3)
    assert_frequencies((tuple(d.vertices.names) for d in drawn), dict.fromkeys(combinations("abcde", 3), 0.1))
    assert all(rows(d) == [row for row in rows(KITE) if set(row) <= set(d.vertices.names)] for d in drawn)


@pytest.mark.parametrize(
    ("scheme", "options"),
    [
        ("vertices", {"size": 3}),
        ("vertices", {"size": 1, "incident": True}),
        ("p-sampling", {"size": None, "p": 0.7}),
        ("edges", {"size": 3, "replace": True}),
    ],
)
def test_a_row_is_included_as_often_as_it_says(scheme, options):
    drawn = many(scheme, Interactions.from_lists(["aa", "ab", "bcd", "dede"]), count=300, **options)
    said = {row: p for d in drawn for row, p in zip(rows(d), d.attributes["inclusion"], strict=True)}
    assert len(said) == 4
    for row, chance in said.items():
        assert_rate([row in rows(d) for d in drawn], chance)


def test_degree_biased_vertices_follow_the_urn():
    degree = dict(zip("abcd", COUNTED.degrees, strict=True))
    law = Counter()
    for a, b in permutations("abcd", 2):
        law[frozenset((a, b))] += degree[a] / 12 * degree[b] / (12 - degree[a])
    drawn = many("degree-biased", COUNTED, 2)
    assert_frequencies((frozenset(d.vertices.names) for d in drawn), law)
    assert marked(drawn[0], "population_degree").items() <= degree.items()
    for network in (COUNTED, KITE, Interactions.from_lists(["a", "abcc"])):
        law = dict(zip(network.vertices.names, network.degrees / network.degrees.sum(), strict=True))
        assert_frequencies(marked(sample("degree-biased", network, 5000, replace=True, seed=1), "draws"), law)


def test_a_snowball_reaches_the_vertices_within_its_waves():
    graph = ErdosRenyi(p=0.02, directed=True).simulate(80, seed=2)
    peer = nx.Graph(graph.to_frame().rows())
    distances = nx.multi_source_dijkstra_path_length(peer, {"0", "1"}, cutoff=2)
    drawn = sample("snowball", graph, names=["0", "1"], waves=2)
    assert marked(drawn, "wave") == distances
    assert set(drawn.to_frame().rows()) == {
        tie for tie in graph.to_frame().rows() if set(tie) <= set(distances)
    }
    wider = sample("snowball", graph, names=["0", "1"], waves=2, incident=True)
    assert set(wider.to_frame().rows()) == {
        tie for tie in graph.to_frame().rows() if set(tie) & set(distances)
    }


def test_a_vertex_is_in_a_snowball_as_often_as_it_says():
    drawn = many("snowball", KITE, 2, count=300)
    for vertex, chance in {v: p for d in drawn for v, p in marked(d, "inclusion").items()}.items():
        assert_rate([vertex in d.vertices.names for d in drawn], chance)


@pytest.mark.parametrize("follow", ["out", "both"])
@pytest.mark.parametrize(("sizes", "kind"), [({2: 1.0}, None), ({2: 0.5, 4: 0.5}, "path")])
def test_a_snowball_is_the_union_of_each_seeds_ball_of_its_own_radius(follow, sizes, kind):
    """Section 3.6.2, against shortest paths by SciPy."""
    from scipy.sparse import csgraph, csr_array

    network, rng = Hollywood(0.7, 60, sizes, kind).simulate(200, seed=1), np.random.default_rng(1)
    names = network.vertices.names
    edges = (
        netstore.project(
            network if follow == "out" or not kind else replace(network, kind="hyperedge", directed=False)
        )
        if kind
        else network
    )
    matrix = csr_array((np.ones(edges.rows), (edges.source, edges.target)), shape=(len(names),) * 2)
    for _ in range(25):
        seeds, radii = rng.choice(len(names), 4, replace=False), rng.integers(5, size=4)
        distances = csgraph.shortest_path(matrix, directed=follow == "out", unweighted=True, indices=seeds)
        waves = np.where(distances <= radii[:, None], distances, np.inf).min(axis=0)
        ball = sample("snowball", network, names=names.gather(seeds), radii=radii, follow=follow)
        found = dict(zip(ball.vertices.names, ball.vertices.attribute("wave"), strict=True))
        assert found == {name: wave for name, wave in zip(names, waves, strict=True) if wave < np.inf}


def test_a_snowball_ends_with_its_component_or_its_limit_and_says_so():
    apart = Interactions.from_lists(["ab", "bc", "xy"])
    drawn = sample("snowball", apart, names=["a"], waves=10**9, max_vertices=50)
    assert rows(drawn) == ["ab", "bc"] and "ended after 2 waves" in Design.of(drawn.provenance).notes[0]
    drawn = sample("snowball", KITE, names=["c"], max_vertices=3, seed=1)
    assert len(drawn.vertices) == 3 and "cut short" in Design.of(drawn.provenance).notes[0]


@pytest.mark.parametrize("sizes", [{2: 1.0}, {1: 0.2, 3: 0.8}])
def test_a_network_that_has_been_indexed_gives_the_samples_of_a_fresh_one(sizes):
    network = Hollywood(0.7, 200, sizes).simulate(1000, seed=1)
    for seed in range(15):
        assert sample("snowball", network, 2, seed=seed) == sample("snowball", replace(network), 2, seed=seed)


def test_ego_networks_leave_out_ties_between_different_circles():
    chain = Interactions.from_lists(["ab", "bc", "cd", "ae", "be"])
    assert rows(sample("snowball", chain, names=["a", "d"])) == rows(chain)
    assert rows(sample("ego", chain, names=["a", "d"])) == ["ab", "cd", "ae", "be"]


@pytest.mark.parametrize("sizes", [{2: 1.0}, {1: 0.2, 2: 0.4, 4: 0.4}])
def test_ego_networks_are_the_union_of_each_seeds_own(sizes):
    network = Hollywood(0.6, 10, sizes).simulate(400, seed=1)
    network = replace(network, attributes=pl.DataFrame({"row": np.arange(400)}))
    members = [set(row) for row in np.split(network.members, network.offsets[1:-1])]
    seeds = np.random.default_rng(1).choice(len(network.vertices), 25, replace=False)
    circles = [set().union(*(row for row in members if seed in row)) for seed in seeds]
    expected = [number for number, row in enumerate(members) if any(row <= circle for circle in circles)]
    assert sample("ego", network, names=seeds).attributes["row"].to_list() == expected


@pytest.mark.parametrize("network", [KITE, COUNTED, Interactions.from_lists(["a", "abcb", "cd", "xy"])])
def test_a_walk_is_stationary_in_proportion_to_degree(network):
    drawn = sample("random-walk", network, 6000, walks=2000, seed=1)
    last = {
        v: sum(int(place) % 4 == 3 for place in places.split())
        for v, places in marked(drawn, "visits").items()
    }
    assert_frequencies(
        last, dict(zip(network.vertices.names, network.degrees / network.degrees.sum(), strict=True))
    )
    assert drawn.size == network.size


@pytest.mark.parametrize("sizes", [{2: 1.0}, {2: 0.5, 4: 0.5}])
@pytest.mark.parametrize(
    ("kind", "directed"), [("path", True), ("path", False), ("hyperedge", True), ("hyperedge", False)]
)
def test_traceroute_finds_every_shortest_path(sizes, kind, directed):
    network = Hollywood(0.6, 10, sizes, kind, directed).simulate(40, seed=1)
    peer = (nx.DiGraph if directed else nx.Graph)(netstore.project(network).to_frame().rows())
    names = network.vertices.names.to_list()
    paths = (
        sample("traceroute", network, sources=names[:4], targets=names[-12:]).to_frame()["members"].to_list()
    )
    assert all(nx.is_path(peer, path) for path in paths)
    assert {(path[0], path[-1]): len(path) - 1 for path in paths} == {
        (a, b): nx.shortest_path_length(peer, a, b)
        for a, b in product(names[:4], names[-12:])
        if nx.has_path(peer, a, b)
    }


def test_traceroute_gives_up_where_there_are_no_routes():
    drawn = sample("traceroute", ErdosRenyi(p=0).simulate(5), 3, seed=1)
    assert drawn.size == 0 and "gave up" in Design.of(drawn.provenance).notes[-1]


@pytest.mark.parametrize("names", ["b", {"b"}, np.array(["b"]), pl.Series(["b"]), iter("b")])
def test_names_may_come_in_any_collection(names):
    assert sample("snowball", KITE, names=names).provenance.details["settings"] == {"names": ["b"]}


def test_selections():
    assert rows(sample("selection", KITE, 2)) == ["ab", "ac"]
    assert sample("selection", COUNTED, 5).weights.tolist() == [3, 1, 1]
    graph = ErdosRenyi(p=0.5).simulate(9, seed=1)
    assert sample("selection", graph, 4) == graph.induced(np.arange(4))
    drawn = sample("psi-selection", graph, names=["7", "2", "5"])
    assert drawn.vertices.names.to_list() == ["7", "2", "5"] and drawn == graph.induced(np.array([7, 2, 5]))
    born = replace(
        KITE, vertices=Vertices(KITE.vertices.names, pl.DataFrame({"time": [0.1, 0.2, 0.9, 0.3, 0.8]}))
    )
    assert sample("t-selection", born, 0.5).vertices.names.to_list() == ["a", "b"]


def test_a_window_holds_its_start_and_not_its_end():
    days = replace(KITE, time=[datetime(2024, 1, day, tzinfo=UTC) for day in (1, 2, 2, 3, 4, 5)])
    assert rows(sample("window", days, start="2024-01-02", end="2024-01-04")) == ["ac", "bc", "cd"]
    assert rows(sample("window", days, 2, start="2024-01-02T12:00+01:00")) == ["cd", "de"]
    assert rows(sample("window", replace(KITE, time=range(6)), start=0.5, end=2.5)) == ["ac", "bc"]


@given(strategies.histories(), st.data())
def test_a_history_sampled_in_time_has_the_same_snapshots(history, data):
    times = sorted(data.draw(st.lists(st.sampled_from(history.times.to_list()), min_size=1, unique=True)))
    drawn = sample("vertices-times", history, history.size, at=times)
    assert drawn.times.to_list() == times
    assert all(np.array_equal(drawn.snapshot(time).keys, history.snapshot(time).keys) for time in times)
    window = sample("window", history, start=times[0])
    assert window.times[0] == times[0] and (window.start >= times[0]).all()
    assert all(window.snapshot(time) == history.snapshot(time) for time in times)


def test_a_window_cuts_unbroken_spells():
    spells = History(
        Vertices.numbered(3),
        [0, 0, 1],
        [1, 2, 2],
        [0.0, 2.0, 8.0],
        [3.0, 9.0, None],
        times=[0.0, 10.0],
        continuous=True,
    )
    drawn = sample("window", spells, start=1, end=5)
    assert drawn.to_frame().rows() == [("0", "1", 1.0, 3.0), ("0", "2", 2.0, None)]
    assert drawn.times.to_list() == [1.0, 5.0]


def test_a_design_never_overwrites_the_users_columns_and_replaces_its_own():
    mine = replace(KITE, attributes=pl.DataFrame({"inclusion": list("uvwxyz")}))
    second = sample("edges", sample("edges", mine, 4, seed=1), 2, seed=2)
    assert second.attributes.columns == ["inclusion", "sample_inclusion"]
    assert set(second.attributes["inclusion"]) <= set("uvwxyz")
    assert mine.attributes.columns == ["inclusion"] and mine.provenance.origin == "python"


@pytest.mark.parametrize(
    ("scheme", "options", "words"),
    [
        ("edges", {"size": 7}, "only 6 to draw from. Ask for fewer or pass `replace=True`"),
        ("edges", {}, "needs `size`"),
        ("edges", {"size": -1}, "must lie in"),
        ("edges", {"size": 1.5}, "whole number"),
        ("edges", {"size": 10**12, "replace": True}, "limit"),
        ("edges", {"size": 1, "waves": 2}, "no parameter 'waves'"),
        ("snowbal", {}, "Did you mean 'snowball'"),
        ("snowball", {"names": ["q"]}, "no vertex named 'q'"),
        ("snowball", {"names": ["a", "a"]}, "named twice"),
        ("paths", {"size": 1}, "traceroute"),
        ("window", {"start": 1}, "has none"),
        ("vertices-times", {"size": 1}, "samples History"),
        ("p-sampling", {"p": 1.2}, "must lie in"),
    ],
)
def test_mistakes_are_named(scheme, options, words):
    with pytest.raises(InputError, match=words):
        sample(scheme, KITE, **options)


def test_an_empty_network_has_empty_samples():
    empty = Graph(Vertices.numbered(0), [], [])
    for scheme in ("edges", "vertices", "snowball", "ego", "selection", "degree-biased", "traceroute"):
        assert sample(scheme, empty, 0).rows == 0
