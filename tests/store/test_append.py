from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings, strategies as st

import netstore
from netstore.core.errors import InputError
from netstore.networks import Graph, History, Interactions, Vertices
from tests import strategies

edges = Interactions.from_lists


def assert_holds(store, name, network):
    loaded = store.load(name)
    assert loaded == network
    assert store.describe(name) == netstore.describe(loaded, name)


@settings(max_examples=12)
@given(network=strategies.interactions(least=2), data=st.data())
def test_two_parts_make_the_whole(store, network_name, network, data):
    cut = data.draw(st.integers(0, network.rows))
    store.save(network_name, network.take(np.arange(cut)).without_isolates())
    try:
        store.append(network_name, network.take(np.arange(cut, network.rows)))
        assert_holds(store, network_name, network)
        assert store.header(network_name).in_order
    finally:
        store.drop(network_name)


def test_earlier_times_are_read_in_time_order(store, network_name):
    store.save(network_name, edges(["ab", "bc"], time=[2, 4]))
    store.append(network_name, edges(["cd", "da"], time=[1.5, 4]))
    assert_holds(store, network_name, edges(["cd", "ab", "bc", "da"], time=[1.5, 2, 4, 4]))
    store.append(network_name, edges(["aa"], time=[9]))
    assert not store.header(network_name).in_order


def test_a_log_with_no_rows_adds_nothing(store, network_name, tmp_path):
    (tmp_path / "empty.csv").write_text("source,target,time\n")
    network = Interactions.from_lists(["ab"], time=[datetime(2024, 1, 1, tzinfo=UTC)])
    store.save(network_name, network)
    store.append(network_name, netstore.read(tmp_path / "empty.csv"))
    assert store.load(network_name) == network


def test_an_append_may_bring_counts_attributes_and_an_isolate_to_life(store, network_name):
    first = edges(["abc"], attributes=pl.DataFrame({"fee": [1], "note": ["x"]}))
    store.save(network_name, replace(first, vertices=Vertices(pl.Series([*"abcde"]))))
    added = pl.DataFrame({"fee": [2.5], "new": [True], "note": [7]})
    summary = store.append(network_name, edges(["dz"], count=[3], attributes=added))
    assert (summary.interactions, summary.vertices, summary.declared_vertices) == (4, 5, 6)
    assert store.load(network_name).to_frame().rows() == [
        (["a", "b", "c"], 1, 1.0, "x", None),
        (["d", "z"], 3, 2.5, "7", True),
    ]


@pytest.mark.parametrize(
    ("added", "message"),
    [
        (edges(["abc"], time=[2]), "kind edge, but .* kind hyperedge"),
        (edges(["ab"], time=[2], directed=False), "is directed, but"),
        (edges(["ab"]), "untimed"),
        (edges(["ab"], time=[datetime(2020, 1, 1)]), "timed by instants"),
        (edges(["ab"], time=[0.5]), "too large to be exact"),
        (edges(["ab"], time=[2], attributes=pl.DataFrame({"fee": ["free"]})), "'fee' is stored as Int64"),
        (
            Interactions.from_pairs(
                Vertices(pl.Series(["a"]), pl.DataFrame({"age": [3]})), [0], [0], time=[2]
            ),
            "'a' is stored with age = None",
        ),
    ],
)
def test_what_does_not_fit_is_refused_and_changes_nothing(store, network_name, added, message):
    network = edges(["ab"], time=[2**60 + 1], attributes=pl.DataFrame({"fee": [1]}))
    store.save(network_name, network)
    with pytest.raises(InputError, match=message):
        store.append(network_name, added)
    assert store.load(network_name) == network


def test_a_graph_gains_ties_but_never_twice(store, network_name):
    store.save(network_name, Graph(Vertices(pl.Series([*"abc"])), [1], [2]))
    store.append(network_name, Graph(Vertices(pl.Series([*"dba"])), [0, 1], [1, 2]))
    with pytest.raises(InputError, match="'a', 'b' is repeated"):
        store.append(network_name, Graph(Vertices(pl.Series([*"ba"])), [0], [1]))
    assert_holds(store, network_name, Graph(Vertices(pl.Series([*"abcd"])), [0, 1, 1], [1, 2, 3]))


@settings(max_examples=8)
@given(history=strategies.histories().filter(lambda history: len(history.times) > 1), data=st.data())
def test_later_waves_continue_a_history(store, network_name, history, data):
    waves, times = history.waves(), history.times
    cut = data.draw(st.integers(1, len(waves) - 1))
    later = History.from_graphs(waves[cut:], times[cut:])
    store.save(network_name, History.from_graphs(waves[:cut], times[:cut]))
    try:
        store.append(network_name, later)
        with pytest.raises(InputError, match="only be appended after the end"):
            store.append(network_name, later)
        assert_holds(store, network_name, replace(history, continuous=False))
    finally:
        store.drop(network_name)


def test_spells_are_added_unless_they_overlap(store, network_name):
    def spells(start, end, times):
        ends = [0] * len(start), [1] * len(start)
        return History(Vertices.numbered(2), *ends, start, end, times=times, continuous=True)

    store.save(network_name, spells([3], [5], [3, 5]))
    store.append(network_name, spells([0, 7], [1, 9], [0, 9]))
    with pytest.raises(InputError, match="overlaps"):
        store.append(network_name, spells([4], [6], [4, 6]))
    assert_holds(store, network_name, spells([0, 3, 7], [1, 5, 9], [0, 9]))
