from datetime import UTC, date, datetime, timedelta
from itertools import islice

import polars as pl
import pytest

from netstore.core.errors import InputError, StoreError
from netstore.networks import Interactions
from tests.formats import fuzz


@pytest.mark.parametrize(
    ("values", "dtype", "expected"),
    [
        ("[1, null]", pl.Int64, [1, None]),
        ("[1, 2.5]", pl.Float64, [1.0, 2.5]),
        ("[9007199254740993, 0.5]", pl.String, ["9007199254740993", "0.5"]),
        ("[1, 'a', [true]]", pl.String, ["1", "a", "[true]"]),
        ("[[], null, [1, null]]", pl.List(pl.Int64), [[], None, [1, None]]),
        ("[{}]", pl.String, ["{}"]),
        (
            "[{a: 1}, null, {b: ['x']}]",
            pl.Struct({"a": pl.Int64, "b": pl.List(pl.String)}),
            [{"a": 1, "b": None}, None, {"a": None, "b": ["x"]}],
        ),
        (
            "[datetime('2020-01-01T10:00+01:00')]",
            pl.Datetime("us", "UTC"),
            [datetime(2020, 1, 1, 9, tzinfo=UTC)],
        ),
        ("[localdatetime('2020-01-01T10:00')]", pl.Datetime("us"), [datetime(2020, 1, 1, 10)]),
        ("[[date('2020-02-29')]]", pl.List(pl.Date), [[date(2020, 2, 29)]]),
        ("[duration('P1DT0.5S')]", pl.Duration("us"), [timedelta(1, 0.5)]),
        ("[duration('P1M')]", pl.String, ["P1M"]),
        ("[point({x: 1, y: 2})]", pl.Struct, [{"srid": 7203, "x": 1.0, "y": 2.0}]),
        ("[]", pl.Null, []),
    ],
)
def test_values_become_columns(store, values, dtype, expected):
    column = store.query(f"UNWIND {values} AS x RETURN x")["x"]
    assert column.dtype == dtype
    assert column.to_list() == expected


def test_nodes_relationships_and_paths(store, network_name):
    store.save(network_name, Interactions.from_lists(["ab"], time=[5]))
    node, edge, path = store.query(
        "MATCH p = (a:Vertex {network: $name})-[e]->() RETURN a, e, p", {"name": network_name}
    ).row(0)
    assert node == {"name": "a", "network": network_name, "number": 0, "_labels": ["Vertex"]}
    assert edge == {"network": network_name, "number": 0, "time": 5, "_type": "EDGE"}
    assert ([step["name"] for step in path["nodes"]], path["relationships"]) == (["a", "b"], [edge])


def test_parameters_may_be_columns(store):
    numbers = pl.Series([1, None])
    frame = store.query("RETURN $a AS a, $b AS b", {"a": numbers, "b": numbers.drop_nulls().to_numpy()})
    assert frame.row(0) == ([1, None], [1])


@pytest.mark.parametrize(
    ("cypher", "parameters", "message"),
    [
        ("CREATE (:Note)", {}, "write=True"),
        ("CREATE INDEX FOR (n:Note) ON (n.x)", {}, "write=True"),
        ("MATCH (n RETURN n", {}, "Invalid input"),
        ("RETURN $x", {}, "parameter.*x"),
        ("RETURN $x", {"x": object()}, "cannot be sent"),
        (" ", {}, "empty"),
    ],
)
def test_a_wrong_query_is_explained(store, cypher, parameters, message):
    with pytest.raises(InputError, match=message):
        store.query(cypher, parameters)
    assert store.query("RETURN 1").item() == 1


def test_instants_in_a_list_match_whatever_their_zone(store):
    noon = datetime.fromisoformat("2024-01-01T12:00+02:00")
    assert store.query("RETURN datetime('2024-01-01T10:00Z') IN $times", {"times": [noon]}).item()


@pytest.mark.parametrize(
    "value", ["date('+10000-01-01')", "duration({days: 200000000})", "duration({days: 2000000000})"]
)
def test_a_value_past_pythons_range_is_explained(store, value):
    with pytest.raises(InputError, match="toString"):
        store.query(f"RETURN {value}")


def test_explain_and_profile_give_the_plan(store):
    cypher = "UNWIND [1, 2, 3] AS x RETURN x"
    assert store.query(f"EXPLAIN {cypher}")["operator"].to_list() == ["ProduceResults", "Unwind"]
    assert store.query(f"PROFILE {cypher}")["rows"].to_list() == [3, 3]


def test_a_query_file_may_begin_with_a_byte_order_mark(store):
    assert store.query("\ufeffRETURN 1").item() == 1


def test_far_too_many_rows_are_refused_at_once(store):
    with pytest.raises(StoreError, match="more than 100 rows"):
        store.query("UNWIND range(1, 2000000000) AS k RETURN k", max_rows=100)


def test_a_write_that_returns_too_much_is_undone(store, network_name):
    cypher = "CREATE (n:Note {of: $name}) WITH n UNWIND range(1, 5000) AS k RETURN k"
    with pytest.raises(StoreError, match=r"more than 100 rows.*max_rows"):
        store.query(cypher, {"name": network_name}, write=True, max_rows=100)
    assert store.query("MATCH (n:Note {of: $name}) RETURN n", {"name": network_name}).is_empty()


def test_a_query_that_outgrows_the_server(store):
    with pytest.raises(StoreError, match="more memory than Neo4j has"):
        store.query("UNWIND range(1, 1000000) AS k RETURN size(collect($text + k))", {"text": "x" * 100_000})
    assert store.query("RETURN 1").item() == 1


def test_a_write_in_batches(store, network_name):
    cypher = "UNWIND [1, 2] AS k CALL (k) { CREATE (:Note {of: $name}) } IN TRANSACTIONS OF 1 ROW"
    store.query(cypher, {"name": network_name}, write=True)
    assert store.query("MATCH (n:Note {of: $name}) RETURN count(n)", {"name": network_name}).item() == 2


@pytest.mark.parametrize(
    "time", ["2004-05-01T00:00Z", "2004-05-01", "2004-05-01 00:00", "2004-05-01T02:00+02:00"]
)
def test_a_time_parameter_matches_instants_however_it_is_spelt(store, network_name, cli, time):
    times = [datetime(2004, 4, 30), datetime(2004, 5, 1), datetime(2004, 5, 2)]
    store.save(network_name, Interactions.from_lists(["ab"] * 3, time=times))
    for condition, count in {"e.time >= $t": 2, "$t = e.time": 1, "e.time < datetime($t)": 1}.items():
        cypher = f"MATCH (:Vertex {{network: $n}})-[e]->() WHERE {condition} RETURN count(e) AS n"
        assert cli("query", cypher, "--param", f"n={network_name}", "--param", f"t={time}", "--json") == [
            {"n": count}
        ]


def test_a_date_that_is_compared_with_dates_stays_one(store, network_name):
    day = date(2004, 5, 1)
    due = pl.DataFrame({"due": [day]})
    store.save(network_name, Interactions.from_lists(["ab"], time=[datetime(2004, 5, 1, 9)], attributes=due))
    for condition in ("e.due = $day", "date(e.time) = $day"):
        cypher = f"MATCH (:Vertex {{network: $n}})-[e]->() WHERE {condition} RETURN e.time"
        assert store.query(cypher, {"n": network_name, "day": day}).height == 1


def test_damaged_conditions_keep_the_rows_that_memory_keeps(store, tmp_path, network_name):
    (folder := tmp_path / network_name).mkdir()
    assert set(islice(fuzz.trials("where", folder, 1, store), 100)) == {True, False}
