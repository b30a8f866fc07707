import gc
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

import netstore
from netstore.core.errors import InputError, StoreError
from netstore.networks import History, Interactions, Provenance, TieChanges, Vertices
from netstore.store.commit.claims import Claim
from netstore.store.connection import ServerLostError
from netstore.store.io import statements

EMPTY = Interactions.from_lists([], time=pl.Series([], dtype=pl.Float64))
PEOPLE = Vertices.numbered(12)


def add_edge(writer, step):
    """Edge `step` joins a new vertex to vertex 0."""
    newcomer = Vertices(pl.Series([f"v{step}"]))
    writer.add_interactions(
        np.array([0, step]), np.array([0, 2]), time=[step], newcomers=newcomer, record={"steps": step + 1}
    )


def star(steps):
    return Interactions.from_lists([("v0", f"v{step}") for step in range(steps)], time=np.arange(0.0, steps))


def flips(count):
    """Random pairs change state at the times 1, 2, 3 and so on."""
    rng, present, changes = np.random.default_rng(3), set(), []
    for time in range(1, count + 1):
        pair = tuple(rng.choice(len(PEOPLE), 2, replace=False))
        present ^= {frozenset(pair)}
        changes.append((float(time), *pair, frozenset(pair) in present))
    return TieChanges(*map(np.array, zip(*changes, strict=True)))


def between(changes, start, stop):
    return TieChanges(*(column[start:stop] for column in changes))


def history_until(changes, time):
    return History.from_changes(PEOPLE, between(changes, 0, time), times=[0.0, time], continuous=True)


def fail_once(patch, error, *, after_publishing=False):
    publish = Claim.publish

    def failing(claim, header):
        patch.setattr(Claim, "publish", publish)
        if after_publishing:
            publish(claim, header)
        raise error

    patch.setattr(Claim, "publish", failing)


def test_a_session_resumes_from_its_record(store, network_name, monkeypatch):
    with store.create(network_name, EMPTY, record={"steps": 0}) as writer:
        add_edge(writer, 0)
        fail_once(monkeypatch, KeyboardInterrupt)
        with pytest.raises(KeyboardInterrupt):
            add_edge(writer, 1)
        assert store.load(network_name) == star(1)
    vertices = store.query("MATCH (v:Vertex {network: $name}) RETURN v.name", {"name": network_name})
    assert vertices.rows() == [("v0",)]
    with store.claim(network_name) as writer:
        add_edge(writer, writer.header.record["steps"])
        writer.note({"status": "finished"}, Provenance("session", "calls"))
    assert store.load(network_name) == star(2)
    header = store.header(network_name)
    assert (header.record, header.provenance.name) == ({"status": "finished"}, "calls")


@pytest.mark.parametrize("published", [False, True])
def test_a_write_of_unknown_outcome_takes_effect_once(store, network_name, monkeypatch, published):
    with store.create(network_name, EMPTY, patience=60) as writer:
        fail_once(monkeypatch, ServerLostError("lost"), after_publishing=published)
        add_edge(writer, 0)
        add_edge(writer, 1)
    assert store.load(network_name) == star(2)


def test_readers_of_a_live_history_see_a_prefix(store, network_name, monkeypatch):
    monkeypatch.setattr(statements, "BATCH", 15)
    changes, done = flips(600), threading.Event()

    def read():
        seen = []
        with netstore.Store() as reader:
            while not done.is_set():
                seen.append(reader.load(network_name))
        return seen

    with store.create(network_name, history_until(changes, 0)) as writer, ThreadPoolExecutor(1) as pool:
        reading = pool.submit(read)
        try:
            for start in range(0, 600, 50):
                writer.add_changes(between(changes, start, start + 50), times=[start + 50])
        finally:
            done.set()
    assert store.load(network_name).to_frame().equals(history_until(changes, 600).to_frame())
    assert reading.result()
    for history in reading.result():
        assert history == history_until(changes, int(history.times[-1]))


def test_unpublished_ends_are_hidden_and_then_undone(store, network_name, monkeypatch):
    changes = flips(200)
    with store.create(network_name, history_until(changes, 100)) as writer:
        fail_once(monkeypatch, KeyboardInterrupt)
        with pytest.raises(KeyboardInterrupt):
            writer.add_changes(between(changes, 100, 200), times=[200])
        assert store.load(network_name) == history_until(changes, 100)
    late = store.query(
        "MATCH ()-[t:TIE {network: $name}]->() WHERE t.end > 100 RETURN t", {"name": network_name}
    )
    assert late.is_empty()
    with store.claim(network_name) as writer:
        with pytest.raises(InputError, match="not later than"):
            writer.add_changes(between(changes, 99, 200))
        writer.add_changes(between(changes, 100, 200), times=[200])
    assert store.load(network_name) == history_until(changes, 200)


def test_nothing_else_writes_or_drops_during_a_session(store, network_name, cli):
    with store.create(network_name, EMPTY) as writer:
        assert store.is_being_written(network_name)
        assert "running session" in cli("drop", network_name, fails=True)
        with pytest.raises(StoreError, match="running session"):
            store.append(network_name, star(1))
        add_edge(writer, 0)
    assert not store.is_being_written(network_name)
    assert store.load(network_name) == star(1)


def test_a_writer_that_was_taken_for_dead_commits_nothing(store, network_name):
    with store.create(network_name, EMPTY) as writer:
        writer._claim.close()
        with store.claim(network_name) as successor:
            add_edge(successor, 0)
        with pytest.raises(StoreError, match="took over"):
            add_edge(writer, 0)
    assert store.load(network_name) == star(1)


def test_a_write_leaves_no_rows_for_the_garbage_collector(store, network_name):
    log = Interactions.from_lists(["ab"] * 20_000)
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        store.save(network_name, log)
        gc.collect()
        assert sum(len(each) for each in gc.garbage if type(each) is list) < 10_000
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
