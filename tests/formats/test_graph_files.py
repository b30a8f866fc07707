"""GML, Pajek, GEXF, GraphML and node-link JSON, by their specifications; and two modes, both ways."""

import json
from datetime import UTC, datetime

import networkx as nx
import pytest

import netstore
from netstore.core.errors import InputError


def rows(network):
    return network.to_frame().rows()


def test_gml_numbers_and_references(read):
    graph = read(
        'graph [ directed "1" name "x" node [ id 0 label "R&D &#233;" ] node [ id 1 label "b" ]\n'
        "edge [ source 0 target 1 w 1e-05 ] # a comment\nedge [ source 1 target 0 w -Inf ] ]",
        "x.gml",
    )
    assert rows(graph) == [("R&D é", "b", 1e-5), ("b", "R&D é", float("-inf"))]
    assert netstore.describe(graph).reading["unread"] == {"graph's name": 1}


PROJECT = """*Partition kind\n*Vertices 3\n1\n1\n2\n*Network one\n*Vertices 3\n1 a\n2 b\n3 c
*Arcs :1 "trade"\n1 2\n*Arcs :2 "kin"\n1 2\n2 3\n"""


def test_pajek_projects_relations_and_modes(read):
    log = read(PROJECT, "x.paj")
    assert rows(log) == [("a", "b", "trade"), ("a", "b", "kin"), ("b", "c", "kin")]
    assert log.vertices.attribute("kind").to_list() == [1, 1, 2]
    both = PROJECT + "*Network two\n*Vertices 5 2\n*Matrix\n1 0 1\n0 1 0\n"
    with pytest.raises(InputError, match=r"2 networks.*network='2'"):
        read(both, "x.paj")
    graph = read(both, "x.paj", network="two")
    assert (graph.modes, [row[:2] for row in rows(graph)]) == (
        {"left": 2, "right": 3},
        [("1", "3"), ("1", "5"), ("2", "4")],
    )


def test_pajek_time_sets(read):
    history = read('*Vertices 3\n1 "a" [1-6]\n2 "b"\n3 "c" [2-3]\n*Edges\n1 2 [2,4-*]\n2 3\n', "x.net")
    assert [wave.rows for wave in history.waves()] == [0, 2, 1, 1, 1, 1]


def test_gexf_with_an_unknown_time_zone_is_refused(read):
    with pytest.raises(InputError, match="no time zone 'Mars'"):
        read(gexf('timestamp="2012-01-12T15:00:00">', 'timezone="Mars"'), "x.gexf")


def gexf(edges, settings=""):
    return (
        f'<gexf xmlns="http://gexf.net/1.3"><graph mode="dynamic" defaultedgetype="directed" {settings}>'
        '<attributes class="edge"><attribute id="weight" title="Weight" type="double"/></attributes>'
        '<nodes><node id="a"/><node id="b"/></nodes>'
        f'<edges><edge source="a" target="b" {edges}</edge></edges></graph></gexf>'
    )


def weights(*values):
    return "<attvalues>" + "".join(f'<attvalue for="weight" {value}/>' for value in values) + "</attvalues>"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (gexf('timestamps="&lt;[1, 2]&gt;">'), [(1,), (2,)]),
        (gexf('intervals="&lt;[1, 2]; [4, Infinity]&gt;">'), [(1, 2), (4, None)]),
        (gexf('startopen="1" endopen="2">'), [(1, 2)]),
        (gexf('><slices><slice start="1" end="2"/></slices>'), [(1, 2)]),
        (gexf(">", 'timestamp="7"').replace('"dynamic"', '"slice"'), [(7,)]),
        (
            gexf('timestamp="2012-01-12T15:00:00">', 'timezone="America/Los_Angeles"'),
            [(datetime(2012, 1, 12, 23, tzinfo=UTC),)],
        ),
        (gexf(">" + weights('value="1" timestamp="4"', 'value="7" timestamp="5"')), [(4, 1), (5, 7)]),
        (
            gexf('start="1" end="9">' + weights('value="1" end="4"', 'value="7" start="4"')),
            [(1, 4, 1), (4, 9, 7)],
        ),
        (gexf('></edge><edge source="b" target="a" start="2" end="5">'), [(2, None), (2, 5)]),
        (gexf('></edge><edge source="b" target="a" timestamps="[2, 5]">'), [(2, None), (2, None)]),
        (gexf(">" + weights('value="null"')), [()]),
    ],
    ids=lambda value: "",
)
def test_gexf_times(read, text, expected):
    assert [row[2:] for row in rows(read(text, "x.gexf"))] == expected


def test_graphml_blank_numbers_and_numeric_truth(read):
    graph = read(
        '<graphml><key id="w" for="edge" attr.name="w" attr.type="double"/><graph edgedefault="undirected">'
        '<edge source="b" target="a" directed="1"><data key="w"> </data></edge></graph></graphml>',
        "x.graphml",
    )
    assert (graph.directed, rows(graph)) == (True, [("b", "a")])


@pytest.mark.parametrize(
    ("document", "directed"),
    [
        (
            {
                "options": {"type": "directed"},
                "nodes": [{"key": "a"}, {"key": "b"}],
                "edges": [{"source": "a", "target": "b"}],
            },
            True,
        ),
        ({"nodes": [{"id": "a"}, {"id": "b"}], "links": [{"source": 0, "target": 1}]}, False),
        ({"nodes": [{"name": "a"}, {"name": "b"}], "links": [{"source": "a", "target": "b"}]}, False),
        (
            {"nodes": [{"id": "a"}, {"id": "b"}], "links": [{"source": {"id": "a"}, "target": {"id": "b"}}]},
            False,
        ),
        (
            {
                "elements": {
                    "nodes": [{"data": {"id": "a"}}, {"data": {"id": "b"}}],
                    "edges": [{"data": {"source": "a", "target": "b"}}],
                }
            },
            False,
        ),
    ],
)
def test_node_link_json_has_no_phantom_vertices(read, document, directed):
    graph = read(json.dumps(document), "x.json")
    assert (graph.size, graph.directed, rows(graph)) == (2, directed, [("a", "b")])


RATINGS = {"user": [1, 1, 2, 3], "item": [1, 2, 1, 2], "time": [1, 2, 3, 4]}


def test_two_modes_survive_files_and_other_libraries(read, tmp_path):
    log = netstore.read(RATINGS)
    assert netstore.describe(log).modes == {"user": 3, "item": 2}
    assert netstore.read(RATINGS, two_mode=False).modes is None
    for suffix in ("csv", "parquet", "graphml", "hif"):
        netstore.write(log, tmp_path / f"x.{suffix}")
        assert netstore.read(tmp_path / f"x.{suffix}") == log
    assert netstore.read(netstore.to_networkx(log)) == netstore.read(netstore.to_igraph(log)) == log
    assert netstore.to_igraph(log).vs["type"] == [False, True, True, False, False]
    assert read("% bip unweighted\n1 1\n1 2\n", "out.x").modes == {"left": 1, "right": 2}
    aged = netstore.read(RATINGS, vertices={"user": [2, 9], "age": [30, 40]})
    assert (aged.modes["user"], aged.vertices.to_frame().row(0)) == (4, ("user 2", "user", 30))


def test_projection_onto_a_mode_agrees_with_networkx():
    women = nx.davis_southern_women_graph()
    graph = netstore.read(women)
    theirs = nx.bipartite.weighted_projected_graph(women, women.graph["top"])
    ours = {frozenset((a, b)): count for a, b, count in rows(netstore.project_mode(graph, "left"))}
    assert graph.modes == {"left": 18, "right": 14}
    assert ours == {frozenset((a, b)): weight for a, b, weight in theirs.edges(data="weight")}
