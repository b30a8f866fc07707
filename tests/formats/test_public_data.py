"""The public data sets load with the counts that were computed independently."""

import json

import numpy as np
import pytest

import netstore
from netstore.core.errors import InputError

TIMED = {"columns": "source,target,time"}
CONTACTS = {"columns": "time,source,target"}
OPTIONS = {
    "edges/CollegeMsg.txt.gz": TIMED,
    "edges/email-W3C.txt.gz": TIMED,
    "edges/High-School_data_2013.csv.gz": CONTACTS,
    "edges/detailed_list_of_contacts_Hospital.dat.gz": CONTACTS,
    "edges/tij_InVS13.dat.gz": CONTACTS,
    "edges/USairport_2010.txt": {"columns": "source,target,count"},
    "edges/soc-sign-bitcoinotc.csv.gz": {"columns": "source,target,+rating,time"},
    "hyperedges/movies.txt": {"columns": "_,members", "encoding": "latin-1"},
}


def test_every_reference_count(data):
    for name, expected in json.loads((data / "reference.json").read_text()).items():
        summary = netstore.describe(netstore.read(data / name, **OPTIONS.get(name, {}))).to_dict()
        counts = expected.keys() - {"hollywood"}
        assert {key: summary[key] for key in counts} == {key: expected[key] for key in counts}, name


def test_a_third_column_is_never_guessed(data):
    for name in ("edges/CollegeMsg.txt.gz", "edges/USairport_2010.txt"):
        with pytest.raises(InputError, match="columns='source,target,time'"):
            netstore.read(data / name)


@pytest.mark.parametrize(
    ("name", "vertices", "ties"),
    [
        ("lesmis.gml", 77, 254),
        ("lesmis.graphml", 77, 254),
        ("lesmis.net", 77, 254),
        ("karate.mtx", 34, 78),
        ("netscience.mtx", 1589, 2742),
    ],
)
def test_graph_files(data, name, vertices, ties):
    graph = netstore.read(data / "graphs" / name)
    assert (graph.kind, graph.directed, graph.size, graph.rows) == ("graph", False, vertices, ties)
    if "lesmis" in name:
        assert graph.vertices.names[int(graph.degrees.argmax())] == "Valjean"


@pytest.mark.parametrize(
    ("edges", "nodes", "vertices", "ties"),
    [
        ("graphs/florentine_marriage_edges.csv", "graphs/florentine_nodes.csv", 16, 20),
        ("graphs/faux_mesa_high_edges.csv", "graphs/faux_mesa_high_nodes.csv", 205, 203),
        ("edges/karate_counts.csv", "edges/karate_members.csv", 34, 78),
    ],
)
def test_edge_lists_with_vertex_tables(data, edges, nodes, vertices, ties):
    graph = netstore.read(data / edges, kind="graph", undirected=True, vertices=data / nodes)
    assert (graph.size, graph.rows, graph.vertices.attributes.width) == (vertices, ties, 3)


def test_a_vertex_table_without_a_header(data):
    log = netstore.read(
        data / "edges/High-School_data_2013.csv.gz", vertices=data / "edges/metadata_2013.txt", **CONTACTS
    )
    assert len(log.vertices) == 329
    assert log.vertices.to_frame().row(0) == ("650", "2BIO1", "F")


@pytest.mark.parametrize(
    ("edges", "nodes", "vertices", "ties"),
    [
        ("sampson_liking_edges", "sampson_nodes", 18, [55, 57, 56]),
        ("s50_edges", "s50_nodes", 50, [113, 116, 122]),
    ],
)
def test_panels(data, edges, nodes, vertices, ties):
    history = netstore.read(data / f"panels/{edges}.csv", vertices=data / f"panels/{nodes}.csv")
    assert (history.size, [wave.rows for wave in history.waves()]) == (vertices, ties)


def test_traces(data):
    folder = data / "paths/traceroute"
    files = sorted(folder.glob("*.out"))
    assert [netstore.read(path).size for path in files] == [1] * len(files)
    for source, size in ((folder, len(files)), (data / "paths/atlas.jsonl", 14)):
        paths = netstore.read(source)
        silent = paths.vertices.attribute("silent").to_numpy()
        assert (paths.kind, paths.size) == ("path", size)
        assert (paths.degrees[silent] == 1).all()
        assert paths.vertices.names.filter(~silent).str.contains(r"^([0-9a-f.:]+|Internal)$").all()
        hops = paths.member_attributes["hop"].to_numpy()
        assert (np.diff(hops)[np.diff(paths.member_rows) == 0] == 1).all()


def test_valid_hif_is_accepted_and_written_back_valid(data, tmp_path):
    import jsonschema
    import xgi

    schema = jsonschema.Draft7Validator(json.loads((data / "hif/hif_schema.json").read_text()))
    files = [*(data / "hif/HIF-compliant").iterdir(), data / "hif/lesmis.hif.json"]
    assert len(files) > 10
    for path in files:
        network = netstore.read(path)
        netstore.write(network, tmp_path / "out.json")
        written, original = (json.loads(p.read_text()) for p in (tmp_path / "out.json", path))
        schema.validate(written)
        assert netstore.read(tmp_path / "out.json") == network
        edges = {str(record["edge"]) for record in original.get("edges", []) + original["incidences"]}
        assert {record["edge"] for record in written["edges"]} == edges
        assert original.get("metadata", {}).items() <= written["metadata"].items()
        assert xgi.read_hif(tmp_path / "out.json").num_nodes == len(network.vertices)


def test_invalid_hif_is_refused_with_the_cause(data):
    causes = "unknown field|has no '|network-type|neither|metadata|not a number"
    files = list((data / "hif/HIF-non-compliant").iterdir())
    assert len(files) > 10
    for path in files:
        with pytest.raises(InputError, match=f"not valid HIF: .*({causes})"):
            netstore.read(path)
