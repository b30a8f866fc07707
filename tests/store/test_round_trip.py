import math
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from polars.testing import assert_frame_equal

import netstore
from netstore.core.errors import InputError
from netstore.networks import Graph, Interactions, Provenance, Vertices
from netstore.store.io import reading, statements
from tests import strategies

MOMENTS = [datetime(1969, 12, 31, 23, 59, 59, 999001), None, datetime(2024, 3, 31, 1, 30, 0, 5000)]
EVERY_TYPE = pl.DataFrame(
    {
        "name": ["", None, "\x00é🙂"],
        "number": pl.Series([-128, None, 127], dtype=pl.Int8),
        "network": pl.Series([2**64 - 1, None, 3], dtype=pl.UInt64),
        "name_": pl.Series([-(2**100), None, 0], dtype=pl.Int128),
        "time": [math.nan, None, -math.inf],
        "count": pl.Series([0.1, None, 3], dtype=pl.Float32),
        "position": [True, None, False],
        "": [b"\x00\xff", None, b""],
        "a`b}) DETACH DELETE r //": [date(1, 1, 1), None, date(2024, 2, 29)],
        "\\u0060 {0} $x": [time(23, 59, 59, 999999), None, time(0)],
        "source:name": [timedelta(microseconds=-1), None, timedelta(days=40_000)],
        "^.*$": pl.Series([Decimal("-1.10"), None, Decimal("12345678901234567890.05")]),
        "start": pl.Series(MOMENTS),
        "end": pl.Series(MOMENTS).cast(pl.Datetime("ms", "Europe/Paris")),
        "nanoseconds": pl.Series([-1, None, 2**62 + 1]).cast(pl.Datetime("ns", "UTC")),
        "category": pl.Series(["b", None, "a"], dtype=pl.Categorical),
        "level": pl.Series(["low", None, "high"], dtype=pl.Enum(["low", "middle", "high"])),
        "nothing": [None, None, None],
        "blank": pl.Series([None] * 3, dtype=pl.Date),
        "tags": [["a", "[1]"], None, []],
        "gaps": [[1.5, None, math.inf], None, [2.0]],
        "days": [[date(2020, 1, 1)], None, []],
        "pair": pl.Series([[1, 2], None, [3, 4]], dtype=pl.Array(pl.Int16, 2)),
        "record": [{"at": MOMENTS[0], "more": [[1], []]}, None, {"at": None, "more": None}],
    }
)


def assert_same(loaded, network):
    """Equality, and also what equality overlooks."""
    assert loaded == network
    assert loaded.vertices.names.equals(network.vertices.names)
    assert loaded.provenance == network.provenance
    assert_frame_equal(loaded.attributes, network.attributes)
    assert_frame_equal(loaded.vertices.attributes, network.vertices.attributes)


@given(network=strategies.networks)
def test_every_value_comes_back_equal(store, network_name, network):
    summary = store.save(network_name, network)
    try:
        assert_same(store.load(network_name), network)
        assert summary == store.describe(network_name) == netstore.describe(network, network_name)
    finally:
        store.drop(network_name)
    assert store.query("MATCH (v:Vertex {network: $name}) RETURN v", {"name": network_name}).is_empty()


@pytest.mark.parametrize("kind", ["edge", "path"])
def test_attributes_of_every_type_and_name(store, network_name, kind):
    network = Interactions(
        Vertices(pl.Series(["a", "b", "alone"]), EVERY_TYPE),
        np.array([0, 1, 1, 1, 1, 0]),
        np.array([0, 2, 4, 6]),
        kind=kind,
        attributes=EVERY_TYPE,
        member_attributes=pl.concat([EVERY_TYPE, EVERY_TYPE.reverse()]),
        provenance=Provenance("sample", "edges", {"size": 3}, 2**63 + 5, Provenance("file", "a.csv")),
    )
    store.save(network_name, network)
    loaded = store.load(network_name)
    assert loaded.provenance == network.provenance
    for frame in (loaded.attributes, loaded.vertices.attributes, loaded.member_attributes[:3]):
        assert frame.schema == EVERY_TYPE.schema
        assert str(frame.rows()) == str(EVERY_TYPE.rows())
    assert str(loaded.member_attributes.rows()) == str(network.member_attributes.rows())


@pytest.mark.parametrize("largest", [2, 40])
def test_many_batches_and_degrees_in_plain_cypher(store, network_name, monkeypatch, largest):
    monkeypatch.setattr(statements, "BATCH", 300)
    monkeypatch.setattr(reading, "_CELLS", 700)
    rng = np.random.default_rng(1)
    rows = [rng.zipf(1.3, size) % 900 for size in rng.integers(2, largest + 1, 3000 // largest)]
    network = Interactions.from_lists(rows, time=rng.random(len(rows)), count=rng.integers(1, 9, len(rows)))
    store.save(network_name, network)
    assert_same(store.load(network_name), network)

    degrees = store.query(
        """MATCH (v:Vertex {network: $name})
        WITH v, [(v)-[e:EDGE]->() | e.count] + [(v)<-[e:EDGE]-() | e.count]
            + [(v)<-[:MEMBER]-(i) | i.count] AS counts
        RETURN reduce(total = 0, c IN counts | total + toInteger(c)) AS degree ORDER BY v.number""",
        {"name": network_name},
    )
    assert degrees["degree"].to_list() == network.degrees.tolist()

    stored, wanted = store.open(network_name), rng.integers(0, network.rows, 500)
    assert stored.part(wanted)[0] == network.take(wanted).without_isolates()
    assert stored.numbers(pl.Series([network.vertices.names[5], "nobody"])).tolist() == [5, -1]


def test_the_schema_is_what_users_are_told(store, network_name):
    instant = datetime(1960, 1, 1, 0, 0, 0, 250, UTC)
    attributes = pl.DataFrame({"number": [7], "topic": ["x"]})
    store.save(network_name, Interactions.from_lists(["ab"], time=[instant], attributes=attributes))
    row = store.query(
        """MATCH (n:Network {name: $name}), (a:Vertex {network: $name})-[e:EDGE {time: $time}]->(:Vertex)
        MATCH (s:Netstore) RETURN s.format, n.kind, n.size, properties(a), properties(e)""",
        {"name": network_name, "time": pl.Series([instant])[0]},
    ).row(0)
    assert row == (
        2,
        "edge",
        1,
        {"network": network_name, "number": 0, "name": "a"},
        {"network": network_name, "number": 0, "time": instant, "number_": 7, "topic": "x"},
    )


def test_a_network_with_nothing_in_it(store, network_name):
    empty = Graph(Vertices.numbered(0), np.zeros(0, int), np.zeros(0, int))
    store.save(network_name, empty)
    assert store.load(network_name) == empty


def test_the_longest_names_fit_the_index(store):
    name, network = "🙂" * 100, Interactions.from_lists([["é" * 2000, "b"]])
    store.save(name, network)
    assert store.load(name) == network
    store.drop(name)


@pytest.mark.parametrize(
    ("name", "network", "message"),
    [
        ("a.csv", Interactions.from_lists(["ab"]), "no dot or slash"),
        ("", Interactions.from_lists(["ab"]), "1 to 100"),
        ("a", Interactions.from_lists([["x" * 4001, "b"]]), "4,001 bytes"),
        (
            "a",
            Interactions.from_lists(["ab"], attributes=pl.DataFrame({"x": [object()]})),
            "'x' holds Object",
        ),
        ("a", pl.DataFrame(), "not DataFrame"),
    ],
)
def test_what_cannot_be_stored_is_refused_before_a_server_starts(tmp_path, name, network, message):
    with pytest.raises(InputError, match=message):
        netstore.Store(home=tmp_path / "home").save(name, network)
    assert not (tmp_path / "home").exists()
