"""The store answers a scheme's questions as memory does, through its indexes."""

from dataclasses import replace
from itertools import count

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings, strategies as st

import netstore
from netstore.models import Hollywood
from netstore.networks import Interactions, Vertices
from netstore.sampling import SCHEMES
from netstore.sampling.stored import stored_population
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
    with store._ready().session() as session:
        for query in stored.queries:
            found = list(operators(session.run(f"EXPLAIN {query}").consume().plan))
            assert any("IndexSeek" in operator for operator in found), query
            assert not any("Scan" in operator for operator in found), (query, found)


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
