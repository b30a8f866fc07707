"""A live writer is never taken for dead, a dead one is soon replaced, and readers need not write."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import neo4j
import pytest

from netstore import Interactions, StoreError
from netstore.store.commit import claims
from netstore.store.connection import Connection, ReadOnlyError
from netstore.store.io.reading import StoredNetwork
from netstore.store.server import writers

LOG = Interactions.from_lists(["ab", "bc", "cd"], time=[1, 2, 3])
VERTICES = "MATCH (v:Vertex {network: $name}) RETURN count(v)"


@pytest.fixture
def elsewhere(monkeypatch):
    """Make every writer seem to be on another machine, where only its lease speaks for it."""
    monkeypatch.setattr(writers, "is_alive", lambda uri, token: None)
    monkeypatch.setattr(claims, "LEASE_SECONDS", 1.5)


def test_a_writer_elsewhere_outlives_its_first_lease(private, raw, network_name, elsewhere):
    with private.create(network_name, LOG) as writer:
        time.sleep(2)
        assert private.is_being_written(network_name)
        with pytest.raises(StoreError, match="being written"):
            private.append(network_name, LOG)
        writer.note({"still": "mine"})


def test_no_renewal_outlasts_its_writer(private, network_name, elsewhere, monkeypatch):
    fetch, begun, ended = Connection.fetch, threading.Event(), threading.Event()

    def slow_to_renew(connection, cypher, **parameters):
        if cypher != claims._RENEW:
            return fetch(connection, cypher, **parameters)
        begun.set()
        time.sleep(1)
        rows = fetch(connection, cypher, **parameters)
        ended.set()
        return rows

    with private.create(network_name, LOG):
        monkeypatch.setattr(Connection, "fetch", slow_to_renew)
        assert begun.wait(10)
    assert ended.is_set()


def test_a_dead_writer_elsewhere_is_waited_out(private, raw, network_name, elsewhere):
    raw(
        """CREATE (:Network {name: $name, token: 'gone', purpose: 'write', lease: timestamp() + 1000}),
        (:Vertex {network: $name, number: 0, name: 'left'})""",
        name=network_name,
    )
    private.save(network_name, LOG)
    assert private.load(network_name) == LOG


def test_an_interrupted_drop_is_shared_out_until_its_network_is_needed(
    private, raw, network_name, monkeypatch
):
    monkeypatch.setattr(claims, "CLEAN_UP_SECONDS", 0)
    monkeypatch.setattr(claims, "_DELETED_AT_ONCE", 1)
    private.save(network_name, LOG)
    raw("MATCH (n:Network {name: $name}) SET n.token = 'gone' REMOVE n.header", name=network_name)
    private.list()
    assert raw("MATCH (:Vertex {network: $name})-[e]->() RETURN count(e)", name=network_name) == [[2]]
    assert private.query(VERTICES, {"name": network_name}).item() == 0


def test_a_reader_who_may_not_write_sees_what_a_query_changed(store, network_name, monkeypatch):
    store.save(network_name, LOG)
    change = "MATCH ()-[e:EDGE {network: $name, number: 0}]->() SET e.time = 9"
    store.query(change, {"name": network_name}, write=True)
    monkeypatch.setattr(neo4j, "WRITE_ACCESS", neo4j.READ_ACCESS)
    with pytest.raises(ReadOnlyError):
        store.append(network_name, LOG)
    assert store.load(network_name) == Interactions.from_lists(["bc", "cd", "ab"], time=[2, 3, 9])
    assert [each.last_time for each in store.list() if each.name == network_name] == [9]


@pytest.mark.parametrize("network", [LOG, Interactions.from_lists(["abc"], count=[2])])
def test_listing_reads_no_network_that_a_query_left_alone(store, network_name, monkeypatch, network):
    store.save(network_name, network)
    store.query("RETURN 1", write=True)
    read, contents = [], StoredNetwork.contents
    monkeypatch.setattr(
        StoredNetwork, "contents", lambda self: read.append(self.header.name) or contents(self)
    )
    store.list()
    assert network_name not in read


def test_a_retryable_failure_is_retried(store, raw, server):
    """The first attempt ends in a real deadlock."""
    connection = Connection(home=server.home)
    connection.connect()
    raw("CREATE (:Lock {key: 1}), (:Lock {key: 2})")
    lock, attempts = "MATCH (n:Lock {key: $key}) SET n.held = true", []

    def work(session):
        attempts.append(session)
        if len(attempts) > 1:
            return "done"
        with (
            ThreadPoolExecutor(1) as pool,
            connection.session() as other,
            other.begin_transaction() as rival,
            session.begin_transaction() as mine,
        ):
            rival.run(lock, key=1).consume()
            rival.run("MATCH (n:Netstore) SET n.lock = true REMOVE n.lock").consume()
            mine.run(lock, key=2).consume()
            waiting = pool.submit(lambda: rival.run(lock, key=2).consume())
            time.sleep(0.3)
            try:
                mine.run(lock, key=1).consume()
            finally:
                mine.close()
                waiting.result()

    assert connection.retried(work) == "done"
    connection.close()
