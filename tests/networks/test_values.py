from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given, strategies as st

from netstore import Graph, History, InputError, Interactions, Vertices
from netstore.networks import Provenance, TieChanges
from netstore.numerics.ragged import stable_order
from tests import strategies


@given(strategies.networks)
def test_a_value_equals_itself_rebuilt_and_lists_every_row(network):
    assert network == replace(network)
    assert network.to_frame().height == network.rows


@given(strategies.interactions())
def test_degrees_count_appearances(network):
    expected = np.zeros(len(network.vertices), int)
    for row, weight in enumerate(network.weights):
        for member in network.members[network.offsets[row] : network.offsets[row + 1]]:
            expected[member] += weight
    assert network.degrees.tolist() == expected.tolist()


@given(strategies.interactions(least=1))
def test_equality_ignores_numbering_but_not_rows(network):
    order = np.arange(len(network.vertices))[::-1]
    assert network == replace(network, vertices=network.vertices.take(order), members=order[network.members])
    assert network != network.take(np.arange(network.rows - 1))


def test_timed_rows_are_sorted_stably_with_their_columns():
    rows = [["a", "b", "c"], ["d"], ["e", "f"]]
    network = Interactions.from_lists(
        rows, time=[5, 1, 1], count=[1, 2, 3], attributes=pl.DataFrame({"x": [0, 1, 2]})
    )
    assert network.to_frame().rows() == [(["d"], 1, 2, 1), (["e", "f"], 1, 3, 2), (["a", "b", "c"], 5, 1, 0)]
    assert network.ordered and network.size == 6


@pytest.mark.parametrize("unit", ["ns", "ms"])
@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_an_instant_is_the_same_in_any_unit_and_zone(unit, zone):
    moment = datetime(1960, 5, 1, 12, 0, 0, 250_000, UTC)
    time = pl.Series([moment]).cast(pl.Datetime(unit, "UTC"))
    time = time.dt.convert_time_zone(zone) if zone else time.dt.replace_time_zone(None)
    assert Interactions.from_lists([["a", "b"]], time=time).time[0] == moment


@pytest.mark.parametrize(
    ("rows", "fields", "cause"),
    [
        ([["a", ""]], {}, "no name"),
        ([["a", None]], {}, "no name"),
        ([["a"], []], {}, "Interaction 2 has 0 members"),
        ([["a", "b", "c"]], {"kind": "edge"}, "an edge has 2"),
        ([["a", "b"]], {"count": [0.5]}, "count 0.5"),
        ([["a", "b"]], {"count": [2**53]}, "limit"),
        ([["a", "b"]], {"time": [float("nan")]}, "finite"),
        ([["a", "b"]], {"time": pl.Series([2**62]).cast(pl.Datetime)}, "years 1 to 9999"),
        ([["a", "b"]], {"time": [None]}, "no time"),
        ([["a", "b"]], {"time": [1, 2]}, "2 times"),
    ],
)
def test_bad_interactions_are_refused_with_the_cause(rows, fields, cause):
    with pytest.raises(InputError, match=cause):
        Interactions.from_lists(rows, **fields)


@pytest.mark.parametrize("hashes", [2**40, 7])
def test_names_are_numbered_by_first_appearance_even_if_their_hashes_clash(hashes, monkeypatch):
    true_hash = pl.Series.hash
    monkeypatch.setattr(pl.Series, "hash", lambda names, seed: true_hash(names, seed) % hashes)
    names = [f"v{number}" for number in np.random.default_rng(1).integers(0, 60, 500)]
    table, numbers = Vertices.encode(pl.Series(names))
    assert table.names.to_list() == list(dict.fromkeys(names))
    assert table.names.gather(numbers).to_list() == names


@given(st.lists(st.integers(-3, 3) | st.integers(-(2**63), 2**63 - 1) | st.integers(0, 2**59)))
def test_the_packed_sort_is_stable(values):
    assert stable_order(np.array(values, np.int64)).tolist() == sorted(
        range(len(values)), key=values.__getitem__
    )


def test_columns_cannot_be_changed():
    with pytest.raises(ValueError, match="read-only"):
        Interactions.from_lists([["a", "b"]]).members[0] = 1


def test_newcomers_never_take_an_old_name():
    assert Vertices.numbered(2).grown(3).names.to_list() == ["0", "1", "2"]
    table = Vertices(pl.Series(["1", "2", "3"]), pl.DataFrame({"x": [1, 2, 3]})).grown(4)
    assert table.to_frame().rows() == [("1", 1), ("2", 2), ("3", 3), ("new-3", None)]


def test_a_graph_sorts_its_ties_and_refuses_loops_and_repeats():
    table = Vertices.numbered(3)
    graph = Graph(table, [2, 1], [1, 0], attributes=pl.DataFrame({"w": [7, 8]}))
    assert graph.to_frame().rows() == [("0", "1", 8), ("1", "2", 7)]
    assert graph.has_ties(np.array([1, 0]), np.array([0, 2])).tolist() == [True, False]
    with pytest.raises(InputError, match="itself"):
        Graph(table, [1], [1])
    with pytest.raises(InputError, match="repeated"):
        Graph(table, [0, 1], [1, 0])


@given(strategies.histories())
def test_a_history_is_its_waves(history):
    assert History.from_graphs(history.waves(), history.times, continuous=history.continuous) == history


def test_changes_become_spells():
    changes = TieChanges(
        np.array([0.0, 1, 2, 3, 4, 4]),
        np.array([0, 1, 1, 0, 0, 0]),
        np.array([1, 2, 0, 1, 2, 2]),
        np.array([1, 1, 0, 1, 1, 0], bool),
    )
    history = History.from_changes(Vertices.numbered(3), changes, times=[0, 5], continuous=True)
    assert history.to_frame().rows() == [("0", "1", 0, 2), ("1", "2", 1, None), ("0", "1", 3, None)]
    assert [history.snapshot(time).rows for time in (0, 1.5, 2, 3)] == [1, 2, 1, 2]


@pytest.mark.parametrize(
    ("end", "cause"), [([3, 4], "overlaps"), ([None, 4], "overlaps"), ([0, 4], "not later")]
)
def test_impossible_spells_are_refused(end, cause):
    with pytest.raises(InputError, match=cause):
        History(Vertices.numbered(2), [0, 1], [1, 0], [0, 2], end, times=[0, 5])


def test_provenance_survives_json():
    provenance = Provenance("model", "hollywood", {"sizes": {2: np.float64(1)}}, 3).converted("project")
    assert Provenance.from_dict(provenance.to_dict()) == provenance
