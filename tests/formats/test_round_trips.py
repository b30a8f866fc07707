"""Whatever is written reads back equal, and opens in other tools."""

import io
import json
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, strategies as st

import netstore
from netstore.core.errors import InputError
from netstore.formats import Appender
from netstore.networks import Interactions, Provenance, Vertices
from tests import strategies
from tests.formats.names import typed_names

WHOLE = ["csv", "tsv.gz", "jsonl", "parquet", "hif.json"]
PAIRS = ["graphml", "gexf"]
SAMPLED = Provenance("sample", "edges", {"size": 3}, 7, Provenance("file", "mail.csv"))

pairs = strategies.interactions(kinds=["edge"]) | strategies.graphs() | strategies.histories()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("round_trips")


def again(network, path):
    netstore.write(network, path)
    return netstore.read(path)


def check(network, path):
    back = again(replace(network, provenance=SAMPLED), path)
    assert back == network
    assert back.provenance == SAMPLED
    assert back.vertices.names.equals(network.vertices.names)
    assert back.attributes.schema == network.attributes.schema
    assert getattr(back, "ordered", None) == getattr(network, "ordered", None)


@given(strategies.networks)
def test_any_network(folder, network):
    for suffix in WHOLE:
        check(network, folder / f"network.{suffix}")


@given(pairs)
def test_any_network_of_pairs(folder, network):
    for suffix in PAIRS:
        check(network, folder / f"network.{suffix}")


@given(st.lists(st.lists(typed_names, min_size=1, max_size=3), min_size=1, max_size=4))
def test_members_read_back_without_the_manifest(folder, rows):
    network = Interactions.from_lists(
        rows, kind="hyperedge", directed=False, time=pl.Series(range(len(rows)))
    )
    netstore.write(network, folder / "bare.csv")
    (folder / "bare.csv.netstore.json").unlink()
    assert netstore.read(folder / "bare.csv") == network


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
@pytest.mark.parametrize("kind", ["edge", "hyperedge", "path"])
@pytest.mark.parametrize("directed", [True, False])
def test_the_rows_alone_say_their_kind_and_direction(tmp_path, suffix, kind, directed):
    attributes = pl.DataFrame({"type": ["call", "text"]})
    network = Interactions.from_lists(["ab", "cb"], kind=kind, directed=directed, attributes=attributes)
    path = tmp_path / f"rows.{suffix}"
    netstore.write(network, path)
    assert netstore.read(io.BytesIO(path.read_bytes())) == network
    file = Appender(path, like=network)
    file.append(network.to_frame())
    assert netstore.read(path) == network


def test_durations_are_seconds_and_times_have_one_spelling(tmp_path):
    moments = [datetime(2024, 3, 1), datetime(2024, 3, 1, microsecond=500_000)]
    frame = pl.DataFrame({"lasted": [timedelta(minutes=1.5), timedelta(seconds=0.25)], "at": moments})
    netstore.write(frame, tmp_path / "calls.csv")
    assert (tmp_path / "calls.csv").read_text().splitlines()[1:] == [
        "90.0,2024-03-01T00:00:00.000",
        "0.25,2024-03-01T00:00:00.500",
    ]


@pytest.mark.parametrize("name", ["calls.csv", "calls.jsonl", "calls.hif", "calls.graphml", "calls.parquet"])
def test_files_of_layout_1(name):
    calls = netstore.read(Path(__file__).with_name("layout_1") / name)
    assert not calls.directed
    assert calls.to_frame().rows() == [
        ("ann", "bo", datetime(2024, 3, 1, tzinfo=UTC), timedelta(seconds=90)),
        ("bo", "cy", datetime(2024, 3, 1, microsecond=500_000, tzinfo=UTC), None),
    ]
    assert calls.member_attributes["share"].to_list() == [0.5, 0.5, 1.0, None]


@pytest.mark.parametrize("suffix", WHOLE + PAIRS)
def test_writing_in_blocks(tmp_path, monkeypatch, suffix):
    attributes = pl.DataFrame({"weight": [0.5, None, float("inf")]})
    network = Interactions.from_lists(["ab", "bc", "#a"], time=[1, 2, 3], attributes=attributes)
    with monkeypatch.context() as patch:
        patch.setattr("netstore.formats.rows._BLOCK_ROWS", 2)
        netstore.write(replace(network, provenance=SAMPLED), tmp_path / f"network.{suffix}")
    back = netstore.read(tmp_path / f"network.{suffix}")
    assert (back, back.provenance) == (network, SAMPLED)


@pytest.mark.parametrize("suffix", WHOLE + PAIRS)
def test_every_type_of_attribute(tmp_path, suffix):
    attributes = pl.DataFrame(
        {
            "text": ["", "=1+1\r\n'-x"],
            "real": [float("inf"), float("nan")],
            "small": pl.Series([1, None], dtype=pl.UInt8),
            "day": [date(2024, 3, 1), None],
            "local": [datetime(2024, 3, 1, 9, 30), None],
            "clock": [time(9, 30), None],
            "lasted": [timedelta(seconds=-1.5), None],
            "brief": [timedelta(microseconds=1), timedelta(days=3000, microseconds=7)],
            "exact": pl.Series([2**62 + 1, 0], dtype=pl.Duration("ns")),
            "stamp": pl.Series([1, 10**18], dtype=pl.Datetime("ns", "Europe/London")),
            "bytes": [b"\xff", None],
            "pauses": [[timedelta(seconds=2), None], None],
            "days": [[datetime(2024, 3, 1, 9, 30, tzinfo=UTC)], []],
            "tags": [["a", 'b"'], []],
            "place": [{"x": 1, "y": "n"}, None],
            "group": pl.Series(["-a", "b"], dtype=pl.Categorical),
            "nothing": pl.Series([None, None], dtype=pl.Float64),
            "=name": [True, False],
        }
    )
    by_member = pl.concat([attributes, attributes.reverse()]).drop("pauses")
    vertices = Vertices(pl.Series(["a", "b"]), attributes)
    network = Interactions.from_pairs(
        vertices, [0, 1], [1, 1], attributes=attributes, member_attributes=by_member
    )
    check(network, tmp_path / f"network.{suffix}")


@pytest.mark.parametrize("suffix", WHOLE)
def test_a_declared_vertex_survives(tmp_path, suffix):
    network = netstore.read([["a", "b"]], kind="hyperedge", vertices=["a", "b", "c"])
    summary = netstore.describe(again(network, tmp_path / f"network.{suffix}"))
    assert (summary.declared_vertices, summary.vertices) == (3, 2)


def test_formulas_stay_text(tmp_path):
    names = ["=1+1", "+44 20", "-x", "@sum", "'=q", "-5"]
    network = Interactions.from_lists([[name, "b"] for name in names])
    path = tmp_path / "edges.csv"
    assert again(network, path) == network
    assert pl.read_csv(path, infer_schema=False)["source"].to_list() == [f"'{n}" for n in names[:-1]] + ["-5"]
    (tmp_path / "edges.csv.netstore.json").unlink()
    assert netstore.read(path) == network
    netstore.write(pl.DataFrame({"=a": ["=b"], "n": [-1.5]}), path)
    assert path.read_text() == "'=a,n\n'=b,-1.5\n"


@pytest.mark.parametrize("suffix", PAIRS)
def test_pairs_open_in_networkx_and_more_is_refused(tmp_path, suffix):
    import networkx as nx

    path, moment = tmp_path / f"network.{suffix}", datetime(2024, 3, 1, 9, 30, tzinfo=UTC)
    log = Interactions.from_lists([["a", "<b>", "c"], ["a", "c"]], time=pl.Series([moment, moment]))
    with pytest.raises(InputError, match="`project`"):
        netstore.write(log, path)
    assert not list(tmp_path.iterdir())
    netstore.write(netstore.project(log), path)
    graph = getattr(nx, f"read_{suffix}")(path)
    assert sorted(graph.edges()) == [("a", "<b>"), ("a", "c"), ("a", "c")]
    key = "start" if suffix == "gexf" else "time"
    assert {datetime.fromisoformat(when) for *_, when in graph.edges(data=key)} == {moment}


@given(strategies.networks)
def test_hif_is_valid_and_opens_in_xgi(data, folder, network):
    import jsonschema
    import xgi

    netstore.write(network, folder / "network.json")
    document = json.loads((folder / "network.json").read_text(), parse_constant=pytest.fail)
    jsonschema.Draft7Validator(json.loads((data / "hif/hif_schema.json").read_text())).validate(document)
    opened = xgi.read_hif(folder / "network.json")
    assert (opened.num_nodes, opened.num_edges) == (len(network.vertices), network.rows)


def test_hif_metadata_that_lists_a_missing_member_attribute_is_refused(tmp_path):
    netstore.write(Interactions.from_lists(["ab", "bc"], time=[1, 2]), file := tmp_path / "x.hif")
    document = json.loads(file.read_text())
    document["metadata"]["netstore"]["member_attributes"] = ["role"]
    file.write_text(json.dumps(document))
    with pytest.raises(InputError, match="member attribute 'role'"):
        netstore.read(file)


def test_an_edited_file_never_keeps_its_old_provenance(tmp_path):
    path = tmp_path / "edges.csv"
    edges = Interactions.from_lists([["a", "b"]], provenance=SAMPLED)
    netstore.write(edges, path)
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert netstore.read(path).provenance == SAMPLED
    path.write_text("source,target\nx,y\n")
    assert netstore.read(path).provenance.origin == "file"
    netstore.write(netstore.threshold(edges), path, force=True)
    path.write_text("source,target\nx,y\n")
    with pytest.raises(InputError, match=r"has changed.*kind='graph'"):
        netstore.read(path)
    assert netstore.read(path, kind="graph").vertices.names.to_list() == ["x", "y"]


def test_a_document_that_another_tool_reordered_loses_its_order(tmp_path):
    import networkx as nx

    path = tmp_path / "edges.graphml"
    netstore.write(Interactions.from_lists([["a", "b"], ["b", "c"], ["a", "b"]], ordered=True), path)
    nx.write_graphml(nx.read_graphml(path), path)
    assert (netstore.read(path).size, netstore.read(path).ordered) == (3, False)


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    path, old = tmp_path / "edges.csv", Interactions.from_lists([["a", "b"]])
    netstore.write(old, path)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(InputError, match="No space left"):
        netstore.write(Interactions.from_lists([["x", "y"]]), path)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_a_private_file_stays_private(tmp_path):
    path = tmp_path / "edges.csv"
    path.touch(0o600)
    netstore.write(Interactions.from_lists([["a", "b"]]), path)
    assert {file.stat().st_mode & 0o777 for file in tmp_path.iterdir()} == {0o600}


@pytest.mark.parametrize(("name", "cause"), [("a.docx", "does not end in"), ("no/a.csv", "no folder")])
def test_a_bad_destination(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        netstore.write(Interactions.from_lists([["a", "b"]]), tmp_path / name)


@pytest.mark.parametrize("suffix", ["csv", "jsonl.gz", "parquet"])
def test_appending_blocks(tmp_path, suffix):
    path = tmp_path / f"log.{suffix}"
    log = Interactions.from_lists(
        [["a", "b", "c"], ["c"], ["a;", "a"]], time=[0.5, 1.0, 2.0], provenance=SAMPLED
    )
    file = Appender(path)
    for rows in ([0], [], [1, 2]):
        file.append(log.take(rows).to_frame())
    if suffix != "parquet":
        assert netstore.read(path).to_frame().equals(log.to_frame())
    file.close(log.take([], provenance=SAMPLED))
    assert (netstore.read(path), netstore.read(path).provenance) == (log, SAMPLED)

    changes = pl.DataFrame({"time": [0, 1, 2], "source": "a", "target": "b", "formed": [True, False, True]})
    history = netstore.read(changes)
    assert history.to_frame().rows() == [("a", "b", 0, 1), ("a", "b", 2, None)]
    file = Appender(path)
    file.append(changes)
    file.close(history.take(np.arange(0)))
    assert netstore.read(path) == history
    assert not list(tmp_path.glob(".*"))
