"""The store answers a scheme's questions as memory does, through its indexes."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import count

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings, strategies as st

import netstore
from netstore.models import Hollywood
from netstore.networks import History, Interactions, Vertices
from netstore.sampling import SCHEMES
from netstore.sampling.stored import Stored, stored_population
from tests import strategies
from tests.sampling.cases import outcome, settings_for

names = (f"sampled-{number}" for number in count())


@pytest.mark.parametrize(
    "networks", [strategies.interactions(least=2), strategies.graphs(), strategies.histories()]
)
@settings(max_examples=5)
@given(data=st.data())
def test_every_scheme_gives_the_same_sample_from_the_store_and_from_memory(store, networks, data):
    network, name = data.draw(networks), next(names)
    store.save(name, network)
    try:
        for scheme in SCHEMES:
            options = {**data.draw(settings_for(scheme, network)), "seed": data.draw(st.integers(0, 99))}
            stored, held = outcome(scheme, name, store=store, **options), outcome(scheme, network, **options)
            assert stored == held
            if not isinstance(held, str):
                assert stored.vertices.names.equals(held.vertices.names)
                details = held.provenance.details
                assert stored.provenance.details == {**details, "parent": {**details["parent"], "name": name}}
    finally:
        store.drop(name)


def operators(plan):
    yield plan["operatorType"]
    for child in plan.get("children", []):
        yield from operators(child)


@pytest.mark.parametrize("sizes", [{2: 1.0}, {2: 0.5, 3: 0.5}])
def test_every_query_starts_from_an_index_seek(store, network_name, sizes):
    network = replace(Hollywood(0.5, 5, sizes).simulate(300, seed=1), time=np.arange(300) // 3)
    store.save(network_name, network)
    stored = store.open(network_name)
    runs = {
        "edges": {"size": 9},
        "hyperedges": {"size": 150},
        "random-walk": {"size": 20},
        "snowball": {"size": 2},
        "degree-biased": {"size": 3},
        "window": {"start": 10, "end": 20},
    }
    for scheme, options in runs.items():
        drawn = netstore.sample(scheme, stored_population(stored), seed=1, **options)
        assert drawn == netstore.sample(scheme, network, seed=1, **options)
    directed = {"names": ["9", "30"], "radii": [3, 1], "follow": "out"}
    assert netstore.sample("snowball", stored_population(stored), **directed) == netstore.sample(
        "snowball", network, **directed
    )
    with store._ready().session() as session:
        for query in stored.queries:
            found = list(operators(session.run(f"EXPLAIN {query}").consume().plan))
            assert any("IndexSeek" in operator for operator in found), query
            assert not any("Scan" in operator for operator in found), (query, found)


@pytest.mark.parametrize("sizes", [{2: 1.0}, {1: 0.2, 2: 0.3, 3: 0.5}])
def test_hubs_are_scanned_for_and_give_the_same_sample(store, network_name, sizes, monkeypatch):
    monkeypatch.setattr("netstore.sampling.stored._ALWAYS_FOLLOWED", 0)
    rng = np.random.default_rng(1)
    log = Hollywood(0.5, 5, sizes).simulate(300, seed=1)
    log = replace(log, time=np.arange(300), count=pl.Series(rng.integers(1, 4, 300)))
    store.save(network_name, log.take(np.arange(0, 300, 2)))
    store.append(network_name, log.take(np.arange(1, 300, 2)))
    network = store.load(network_name)
    for scheme, size in {"random-walk": 100, "snowball": 5, "ego": 5}.items():
        population = stored_population(store.open(network_name))
        drawn = netstore.sample(scheme, population, size, seed=1)
        assert "_scanned" in vars(population)
        assert drawn == netstore.sample(scheme, network, size, seed=1)


@pytest.mark.parametrize("sizes", [{2: 1.0}, {2: 0.5, 3: 0.5}])
@pytest.mark.parametrize("size", [12, 200])
def test_scattered_and_dense_samples_keep_every_attribute(store, network_name, sizes, size):
    drawn = Hollywood(0.5, 5, sizes).simulate(400, seed=1)
    about = pl.DataFrame({"name": drawn.vertices.names + "!", "vertex": np.arange(len(drawn.vertices))})
    network = replace(
        drawn,
        vertices=Vertices(drawn.vertices.names, about),
        member_attributes=pl.DataFrame({"name": np.arange(len(drawn.members))}),
    )
    store.save(network_name, network)
    options = {"size": size, "seed": 1, "replace": True}
    stored = netstore.sample("edges", network_name, store=store, **options)
    assert stored == netstore.sample("edges", network, **options)


def test_degrees_leave_out_rows_that_were_published_later(store, network_name):
    first = Interactions.from_lists(["ab", "bb", "bc"])
    store.save(network_name, first)
    earlier, later = (stored_population(store.open(network_name)) for _ in range(2))
    assert earlier.degrees.tolist() == [1, 4, 1]
    store.append(network_name, Interactions.from_lists(["ca"]))
    assert later.degrees.tolist() == [1, 4, 1]


def test_rows_appended_out_of_order_are_sampled_as_they_load(store, network_name):
    store.save(network_name, Interactions.from_lists(["ab", "bc", "cd"], time=[5, 6, 7]))
    store.append(network_name, Interactions.from_lists(["de", "ef"], time=[1, 2]))
    drawn = netstore.sample("selection", network_name, 2, store=store)
    assert drawn.time.to_list() == [1, 2]


def test_a_stored_sample_is_explained_estimated_and_sampled_again(cli, store, network_name):
    store.save(network_name, Hollywood(0.5, 20).simulate(2000, seed=1))
    first, second = f"{network_name}-a", f"{network_name}-b"
    told = cli("sample", "edges", network_name, "--size", 500, "--save", first, "--explain", "--json")
    assert told["interactions"] == 500 and all("$network" in query for query in told["queries"])
    assert "USING INDEX SEEK" in cli("sample", "edges", first, "--size", 200, "--save", second, "--explain")
    assert cli("estimate", second, "--json")["estimates"]["interactions"]["estimate"] == 2000


TIMES = {
    "whole": lambda step: 10 * step,
    "real": lambda step: step / 4 - 1,
    "instant": lambda step: datetime(1969, 12, 29, 0, 0, 0, 7, UTC) + timedelta(days=step),
}


@pytest.mark.parametrize("time", TIMES.values(), ids=TIMES)
@pytest.mark.parametrize("kind", ["edge", "hyperedge", "path", "waves", "spells"])
def test_every_stored_operation_with_every_kind_and_type_of_time(store, network_name, kind, time):
    def part(steps):
        times, ends = [time(step) for step in steps], [time(step + 1) for step in steps]
        if kind in ("waves", "spells"):
            ends[-1] = None if kind == "waves" else ends[-1]
            pairs = [step % 2 for step in steps], [2 + step % 3 for step in steps]
            observed = times if kind == "waves" else [times[0], ends[-1]]
            return History(
                Vertices.numbered(5), *pairs, times, ends, times=observed, continuous=kind == "spells"
            )
        rows = [[step % 3, step % 4, step % 5][: 2 if kind == "edge" else 3] for step in steps]
        return Interactions.from_lists(rows, kind=kind, time=times, count=[1 + step % 2 for step in steps])

    store.save(network_name, part([2, 3, 4]))
    for steps in [[5, 6]] if kind in ("waves", "spells") else [[7, 8], [0, 3, 5], [9], [1, 8]]:
        before = store.load(network_name)
        store.append(network_name, part(steps))
    network = store.load(network_name)
    assert store.describe(network_name) == netstore.describe(network, network_name)
    runs = [
        ("window", {"start": time(3)}),
        ("window", {"end": time(5)}),
        ("window", {"start": time(3), "end": time(6)}),
    ]
    if isinstance(network, Interactions):
        assert isinstance(stored_population(store.open(network_name)), Stored)
        runs += [("window", {"start": time(3), "size": 3})]
        runs += [(scheme, {"size": 2}) for scheme in SCHEMES]
    for scheme, options in runs:
        assert outcome(scheme, network_name, store=store, seed=1, **options) == outcome(
            scheme, network, seed=1, **options
        )
    assert netstore.sample("window", network_name, store=store, start=time(3)).rows
    assert store.load(network_name, salvage=True) == network
    store.undo(network_name)
    assert store.load(network_name) == before
