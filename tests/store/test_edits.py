"""Networks that the user changed with Cypher."""

import pytest

import netstore
from netstore.core.errors import InputError, StoreError
from netstore.networks import Interactions

EDGES = Interactions.from_lists(["ab", "bc", "cd"], time=[1, 2, 3])
PATHS = Interactions.from_lists(["abc", "cd"], kind="path")
VERTEX = "MATCH (v:Vertex {network: $name, name: 'd'})"
EDGE = "MATCH ()-[e:EDGE {network: $name, number: 0}]->()"


@pytest.fixture
def edited(store, network_name):
    def edit(network, cypher):
        store.save(network_name, network)
        store.query(cypher, {"name": network_name}, write=True)

    yield edit
    store.drop(network_name)


def test_changed_values_are_taken_as_they_now_are(store, network_name, edited):
    edited(EDGES, f"{VERTEX} {EDGE} SET v.name = 'z', e.time = 9")
    assert store.describe(network_name).last_time == 9
    assert not store.header(network_name).in_order
    assert store.load(network_name) == Interactions.from_lists(["bc", "cz", "ab"], time=[2, 3, 9])


def test_a_count_that_is_set_by_hand_counts(store, network_name, edited):
    edited(EDGES, f"{EDGE} SET e.count = 5")
    assert store.describe(network_name).interactions == store.load(network_name).size == 7


@pytest.mark.parametrize(
    ("network", "cypher", "fault", "rows_left"),
    [
        (EDGES, f"{EDGE} DELETE e", "2 relationships where 3", 2),
        (EDGES, f"{EDGE} REMOVE e.time", "lost a property", 2),
        (EDGES, f"{EDGE} SET e.time = 'noon'", "noon", 2),
        (EDGES, f"{EDGE} SET e.number = 1", "1 row cannot be found", 3),
        (EDGES, f"{VERTEX} DETACH DELETE v", "3 vertices where 4", 2),
        (EDGES, f"{VERTEX} CREATE (v)-[:EDGE]->(v)", "4 relationships where 3", 3),
        (PATHS, f"{VERTEX} DETACH DELETE v", "3 vertices where 4", 2),
    ],
)
def test_damage_is_named_and_the_rest_can_be_had(
    store, network_name, edited, cli, tmp_path, network, cypher, fault, rows_left
):
    edited(network, cypher)
    for command in (store.load, store.describe, lambda name: store.append(name, network)):
        with pytest.raises(StoreError, match=f"changed outside netstore.*{fault}.*salvage"):
            command(network_name)
    cli("export", network_name, tmp_path / "rest.parquet", "--salvage")
    assert netstore.read(tmp_path / "rest.parquet").rows == rows_left


def test_a_damaged_network_hides_no_other(store, network_name, edited, caplog):
    store.save(f"{network_name} too", EDGES)
    edited(EDGES, "MATCH (n:Network {name: $name}) SET n.header = 'x'")
    assert f"{network_name} too" in [summary.name for summary in store.list()]
    assert f"{network_name!r} was changed outside netstore" in caplog.text


def test_an_edge_that_was_moved_to_a_stranger_is_noticed(private, raw, network_name):
    private.save(network_name, Interactions.from_lists(["ab"]))
    raw(
        """MATCH (a:Vertex {network: $name})-[e:EDGE]->()
        CREATE (a)-[:EDGE {network: $name, number: 0}]->(:Stranger {number: 1}) DELETE e""",
        name=network_name,
    )
    with pytest.raises(StoreError, match="not one of its vertices"):
        private.load(network_name)
    private.drop(network_name)


def test_a_deletion_by_another_client_is_noticed(private, raw, network_name):
    private.save(network_name, PATHS)
    raw(f"{VERTEX}<-[m]-() DELETE m", name=network_name)
    with pytest.raises(StoreError, match="4 members where 5"):
        private.load(network_name)
    private.drop(network_name)


def test_nodes_that_netstore_did_not_write_are_left_alone(store, network_name):
    name = {"name": network_name}
    store.save(network_name, EDGES)
    mine = (
        "CREATE (v)<-[:ABOUT]-(:Note {network: $name, number: 0}), (:Vertex {network: $name, name: 'mine'})"
    )
    store.query(f"{VERTEX} {mine}", name, write=True)
    store.drop(network_name)
    with pytest.raises(InputError, match="made or edited by hand"):
        store.save(network_name, EDGES)
    assert store.query("MATCH (n {network: $name}) RETURN count(n)", name).item() == 2
