"""Each everyday statistic against NetworkX, igraph or a slow loop."""

import itertools
import math
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import igraph
import networkx as nx
import numpy as np
import polars as pl
import pytest
from scipy.stats import ks_2samp

import netstore
from netstore import History, Interactions, Vertices
from netstore.models import Hollywood, Rewiring
from netstore.stats.exploring.communities import adjusted_rand_index

SHAPES = list(itertools.product(["edge", "hyperedge", "path"], [True, False]))


def random_log(kind="edge", directed=True, rows=150, seed=1):
    """A log with counts, tied times, missing ratings, vertex attributes and a declared isolate."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers(2, 3 if kind == "edge" else 5, rows)
    lists = [rng.choice(30, size, replace=kind != "hyperedge") for size in sizes]
    teams = pl.DataFrame({"team": rng.choice(list("xyz"), 31), "age": rng.normal(size=31)})
    return Interactions(
        Vertices.numbered(31, teams),
        np.concatenate(lists),
        np.append(0, sizes.cumsum()),
        kind=kind,
        directed=directed,
        time=pl.Series(rng.integers(0, 60, rows)),
        count=pl.Series(rng.integers(1, 4, rows)),
        attributes=pl.DataFrame({"rating": pl.Series(rng.integers(-3, 4, rows)).replace(0, None)}),
    )


def rows_of(log):
    members = [[str(v) for v in row] for row in np.split(log.members, log.offsets[1:-1])]
    return list(zip(members, log.time, log.count, log.attributes["rating"], strict=True))


def hops(log, members):
    if log.kind == "path":
        return list(itertools.pairwise(members))
    return (
        [(members[0], v) for v in members[1:]] if log.directed else list(itertools.combinations(members, 2))
    )


def multigraph(log):
    graph = nx.MultiDiGraph() if log.directed else nx.MultiGraph()
    graph.add_edges_from(pair for members, _, count, _ in rows_of(log) for pair in hops(log, members) * count)
    nx.set_node_attributes(graph, {row["vertex"]: row for row in log.vertices.to_frame().to_dicts()})
    return graph


def values(*arguments, **options):
    return dict(netstore.rank(*arguments, top=None, **options).rows.select("vertex", "value").rows())


@pytest.mark.parametrize(("kind", "directed"), SHAPES)
def test_rankings_agree_with_igraph_and_a_loop(kind, directed):
    log = random_log(kind, directed)
    graph = igraph.Graph.TupleList(multigraph(log).edges(), directed=directed)
    names = graph.vs["name"]
    assert values(log, "pagerank") == pytest.approx(dict(zip(names, graph.pagerank(), strict=True)), abs=1e-9)
    assert values(log, "partners") == dict(zip(names, graph.as_undirected().simplify().degree(), strict=True))
    degree, received, sent, sums, counts, pairs = (Counter() for _ in range(6))
    for members, _, count, rating in rows_of(log):
        degree.update(members * count)
        received.update(members[1:] * count)
        sent.update((members[:-1] if kind == "path" else members[:1]) * count)
        pairs.update(
            [" → ".join(p) if directed else ", ".join(sorted(p)) for p in hops(log, members)] * count
        )
        for vertex in set(members[directed:]) if rating else ():
            sums[vertex] += rating * count
            counts[vertex] += count
    assert (
        values(log) == degree and values(log, "sum:rating") == dict(sums) and values(log, of="pairs") == pairs
    )
    means = {vertex: sums[vertex] / count for vertex, count in counts.items() if count >= 9}
    assert values(log, "mean:rating", at_least=9) == pytest.approx(means)
    if directed:
        assert (Counter(values(log, "in")), Counter(values(log, "out"))) == (received, sent)
    lowest = sorted(degree.items(), key=lambda item: item[::-1])[:7]
    assert netstore.rank(log, top=7, lowest=True).rows.rows() == lowest


@pytest.mark.parametrize("directed", [True, False])
def test_subpaths_are_counted_in_every_position(directed):
    log, expected = random_log("path", directed, rows=3000), Counter()
    for members, _, count, _ in rows_of(log):
        for route in (tuple(members[first : first + 3]) for first in range(len(members) - 2)):
            expected[route if directed else min(route, route[::-1])] += count
    found = netstore.rank(log, of="subpaths", top=0).rows
    assert {tuple(route): value for route, value in found.select("members", "value").rows()} == expected


@pytest.mark.parametrize(("kind", "directed"), SHAPES)
@pytest.mark.parametrize("by", [None, "rating", "team"])
def test_a_timeline_agrees_with_a_loop(kind, directed, by):
    log = random_log(kind, directed)
    team = dict(log.vertices.to_frame().select("vertex", "team").rows())
    counts, active, seen = Counter(), set(), set()
    for members, time, count, rating in rows_of(log):
        start = time - (time - log.time[0]) % 7
        cells = {v: (start, {None: None, "rating": rating, "team": team[v]}[by]) for v in members}
        either = min(members, members[::-1]) if kind == "path" else sorted(members)
        tie = tuple(members if directed else either)
        for cell in set(cells.values()):
            counts.update({(cell, "interactions"): count, (cell, "new_ties"): tie not in seen})
        for v, cell in cells.items():
            counts.update(
                {(cell, "vertices"): (cell, v) not in active, (cell, "new_vertices"): v not in seen}
            )
            active.add((cell, v))
        seen |= {tie, *members}
    found = {
        ((row["start"], row.get("group")), name): row[name]
        for row in netstore.timeline(log, 7, by=by).periods.to_dicts()
        for name in ("interactions", "vertices", "new_vertices", "new_ties")
    }
    assert Counter(found) == counts


def test_periods_follow_the_calendar_and_unix_seconds_are_shown_as_dates():
    moments = [int(datetime(2024, month, 1, 3, tzinfo=UTC).timestamp()) for month in (1, 4)]
    log = Interactions.from_lists(["ab", "bc"], time=moments)
    table = netstore.timeline(log, "1mo", timezone="America/New_York").to_frame()
    assert table["start"].cast(pl.String).to_list() == [
        "2023-12-01",
        "2024-01-01",
        "2024-02-01",
        "2024-03-01",
    ]
    assert table["interactions"].to_list() == [1, 0, 0, 1]


def test_a_historys_timeline_counts_the_ties_present():
    history = Rewiring(0.02, 0.3).simulate(30, until=9, seed=1)
    waves = history.waves()
    found = netstore.timeline(history, 1).periods
    assert found["present"].to_list() == [wave.rows for wave in waves]


@pytest.mark.parametrize(("kind", "directed"), SHAPES)
def test_mixing_agrees_with_networkx(kind, directed):
    log = random_log(kind, directed)
    log = log.take([len(set(members)) == len(members) for members, *_ in rows_of(log)])
    graph, found = multigraph(log), netstore.mixing(log, "team")
    matrix = nx.attribute_mixing_matrix(graph, "team", mapping={"x": 0, "y": 1, "z": 2}, normalized=False)
    assert (found.matrix == (matrix if directed else matrix - np.diag(matrix.diagonal() / 2))).all()
    assert found.assortativity == pytest.approx(nx.attribute_assortativity_coefficient(graph, "team"))
    assert found.to_frame()["expected"].sum() == pytest.approx(graph.number_of_edges())
    by_age = netstore.mixing(log, "age")
    assert by_age.correlation == pytest.approx(nx.numeric_assortativity_coefficient(graph, "age"))
    assert len(by_age.labels) == 5


@pytest.mark.parametrize(("kind", "directed"), SHAPES)
def test_reach_agrees_with_a_loop(kind, directed):
    log = random_log(kind, directed, rows=100)
    arrival = {(origin := str(log.source[0])): -1}
    for members, time, _, _ in rows_of(log):
        for i, j in itertools.permutations(range(len(members)), 2):
            passes = not directed or (i < j and (kind == "path" or i == 0))
            if passes and arrival.get(members[i], math.inf) < time:
                arrival.setdefault(members[j], time)
    found = netstore.reach(log, origin).rows
    assert len(arrival) > 3 and dict(found.select("vertex", "time").rows()) | {origin: -1} == arrival
    assert all(arrival[via] < time for time, via in found.select("time", "via").rows())


def test_reach_in_a_history_and_in_a_graph_agrees_with_networkx():
    history, arrival = Rewiring(0.01, 0.5).simulate(50, until=8, seed=2), {"0": 0}
    for time, wave in zip(history.times, history.waves(), strict=True):
        for component in nx.connected_components(netstore.to_networkx(wave)):
            arrival = (dict.fromkeys(component, time) if component & arrival.keys() else {}) | arrival
    assert len(arrival) > 5
    assert dict(netstore.reach(history, "0").rows.select("vertex", "time").rows()) | {"0": 0} == arrival
    graph = netstore.threshold(history)
    steps = dict(netstore.reach(graph, "0").rows.select("vertex", "steps").rows())
    assert steps | {"0": 0} == nx.shortest_path_length(netstore.to_networkx(graph), "0")


def planted(groups, size, inside, outside, rng):
    """Edges with about `inside` and `outside` partners for each vertex, and each vertex's group."""
    vertices = groups * size
    source = rng.integers(vertices, size=vertices * (inside + outside) // 2)
    near = source // size * size + rng.integers(size, size=len(source))
    target = np.where(rng.random(len(source)) < inside / (inside + outside), near, rng.permutation(source))
    table = Vertices.numbered(vertices, pl.DataFrame({"truth": np.arange(vertices) // size}))
    return Interactions.from_pairs(table, source, target, directed=False)


@pytest.mark.parametrize(("count", "size"), [(2, 100), (5, 40), (150, 12)])
def test_planted_groups_are_found_despite_heavy_repeats(count, size):
    rng = np.random.default_rng(1)
    log = planted(count, size, 20, 4, rng)
    repeats = np.where(rng.random(log.rows) < 0.01, 1000, 1)
    found = netstore.groups(replace(log, count=pl.Series(repeats)), seed=1)
    assert found.count == pytest.approx(count, rel=0.03) and found.agreement["truth"] > 0.95


def test_groups_that_show_only_in_the_counts_are_found():
    source, target = np.triu_indices(40, 1)
    counts = 1 + np.random.default_rng(1).poisson(np.where(source // 20 == target // 20, 10, 1))
    log = Interactions.from_pairs(Vertices.numbered(40), source, target, count=pl.Series(counts))
    assert netstore.groups(log, seed=1).groups["vertices"].to_list() == [20, 20]


def test_no_groups_are_found_where_there_are_none():
    logs = [planted(1, 150, 5, 0, np.random.default_rng(seed)) for seed in range(10)]
    logs += [Hollywood(0.5, 10).simulate(2000, seed=seed) for seed in range(10)]
    logs += [Hollywood(0.5, 50, {2: 0.5, 6: 0.5}).simulate(300, seed=seed) for seed in range(10)]
    assert sum(netstore.groups(log, seed=1).count > 1 for log in logs) <= 3


def test_modularity_and_agreement_are_igraphs():
    graph = igraph.Graph.Famous("Zachary")
    found = netstore.groups(netstore.read(graph), resolution=1, seed=1)
    labels = [found.membership[str(vertex)] for vertex in range(34)]
    assert found.modularity == pytest.approx(graph.modularity(labels)) == pytest.approx(0.4198, abs=1e-4)
    other = np.arange(34) // 12
    expected = igraph.compare_communities(labels, other.tolist(), "adjusted_rand")
    assert adjusted_rand_index(np.array(labels), other) == pytest.approx(expected)


def test_a_group_keeps_its_label_and_a_move_is_counted():
    days = [[range(10), range(10, 19), range(19, 27)], [range(7), range(7, 19), range(19, 27)]]
    log = Interactions.from_lists([*days[0], *days[1]], directed=False, time=[0, 0, 0, 2, 2, 2])
    periods = netstore.groups(netstore.project(log), every=1, seed=1).to_dict()["periods"]
    first, empty, last = (period["membership"] for period in periods)
    assert {vertex for vertex in first if first[vertex] != last[vertex]} == {"7", "8", "9"} and empty == {}
    assert [(period["groups"], period["moved"]) for period in periods] == [(3, 0), (0, 0), (3, 3)]


def test_each_mode_is_answered_apart():
    rng = np.random.default_rng(1)
    users = rng.integers(60, size=900)
    films = users // 20 * 10 + rng.integers(10, size=900)
    log = netstore.read({"userId": users, "movieId": films, "rating": films % 5, "timestamp": np.arange(900)})
    leaders = netstore.rank(log, "mean:rating", top=2).leaders()
    assert leaders["movie"]["value"].to_list() == [4, 4] and leaders["user"].height == 2
    periods = netstore.timeline(log, 300).periods
    assert (periods["new_vertices_user"].sum(), periods["new_vertices_movie"].sum()) == (60, 30)
    assert (
        netstore.groups(log, seed=1).groups.select("vertices_user", "vertices_movie").rows() == [(20, 10)] * 3
    )
    number = log.vertices.names.str.extract(r"(\d+)").cast(int)
    table = log.vertices.attributes.with_columns(town=number // 20, genre=number // 10)
    found = netstore.mixing(
        replace(log, vertices=Vertices(log.vertices.names, table)), "town", against="genre"
    )
    assert found.matrix.trace() == 900 and found.assortativity is None


def test_a_difference_agrees_with_networkx_and_scipy():
    a, b = random_log(), random_log("path", seed=2)
    found = netstore.diff(a, b)
    pairs = []
    for side, log in zip("ab", (a, b), strict=True):
        graph, moments = multigraph(log), {}
        simple = nx.DiGraph(graph)
        simple.remove_edges_from(list(nx.selfloop_edges(simple)))
        for members, time, _, _ in rows_of(log):
            for pair in hops(log, members):
                moments.setdefault(pair, []).append(time)
        gaps = np.concatenate([np.diff(moments[pair]) for pair in simple.edges])
        expected = {
            "loops": nx.number_of_selfloops(graph),
            "pairs": simple.number_of_edges(),
            "busiest_pair": max(graph.number_of_edges(*pair) for pair in simple.edges),
            "reciprocity": nx.reciprocity(simple),
            "triangles": sum(nx.triangles(simple.to_undirected()).values()) // 3,
            "transitivity": nx.transitivity(simple.to_undirected()),
            "pair_burstiness": (gaps.std() - gaps.mean()) / (gaps.std() + gaps.mean()),
        }
        assert {name: found.statistics[name][side] for name in expected} == pytest.approx(expected)
        pairs.append(set(simple.edges))
    assert found.shared_pairs == len(pairs[0] & pairs[1])
    assert found.distances["degrees"] == pytest.approx(ks_2samp(a.degrees[:30], b.degrees[:30]).statistic)


def test_the_night_is_that_of_the_first_network():
    hours = [datetime(2024, 1, 1, tzinfo=UTC) + timedelta(hours=hour) for hour in range(72)]
    by_day, by_night = ([h for h in hours if (h.hour < 8) == night] for night in (False, True))
    a, b = (Interactions.from_lists(["ab"] * len(time), time=time) for time in (by_day, by_night))
    assert netstore.diff(a, b).statistics["night_share"] == {"a": 0, "b": 1}


@pytest.mark.parametrize(
    "network",
    [
        Interactions.from_lists(["ab"], time=[1.5]),
        Interactions.from_lists(["a", "ab", "aa"], kind="path", time=[datetime(2024, 1, 1)] * 3),
        Interactions.from_lists(["ab", "bc"], time=[datetime(1, 1, 2), datetime(9999, 1, 1)]),
        netstore.threshold(random_log()),
        History.from_waves(Vertices.numbered(3), [0, 1], [1, 2], wave=[1, 2]),
    ],
)
def test_every_answer_prints_and_plots(network):
    found = [
        netstore.rank(network, "pagerank"),
        netstore.rank(network, of="pairs"),
        netstore.diff(network, network),
    ]
    timed = network.kind != "graph"
    found += [
        netstore.reach(network, network.vertices.names[1]),
        netstore.groups(network, every=netstore.timeline(network).every if timed else None),
    ]
    found += [netstore.timeline(network)] if timed else [netstore.mixing(network, "team")]
    for result in found:
        assert str(result) and result.to_dict() and netstore.plot(result).axes[0].get_title("left")
    assert "<svg" in netstore.plot(found[-1])._repr_svg_()


@pytest.mark.parametrize("directed", [True, False])
def test_pagerank_is_the_same_with_sparse_matrices(monkeypatch, directed):
    log = Hollywood(0.5, 20, directed=directed).simulate(500, seed=1)
    few = values(log, "pagerank")
    monkeypatch.setattr("netstore.stats.exploring.ranking._FEW_PAIRS", 0)
    assert values(log, "pagerank") == pytest.approx(few, abs=1e-12)
