"""Each fault gives a clear message and loses nothing."""

import shutil
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

import netstore
from netstore.core.errors import InputError, StoreError
from netstore.networks import Interactions, Vertices

SMALL = Interactions.from_lists(["ab", "bc"], time=[1, 2])
LARGE = Interactions.from_pairs(
    Vertices.numbered(300), *np.random.default_rng(1).integers(0, 300, (2, 60_000)), time=np.arange(60_000)
)
EDGES = "MATCH ()-[e:EDGE {network: $name}]->() WHERE e.number >= 0 RETURN count(e) AS edges"
ENDLESS = "UNWIND range(1, 2000000000) AS endless WITH endless WHERE endless < 0 RETURN count(*)"


@pytest.fixture
def large_file(tmp_path):
    netstore.write(LARGE, tmp_path / "large.parquet")
    return tmp_path / "large.parquet"


@pytest.fixture
def earlier(private, network_name):
    """A network that was stored before the fault, and must be whole after it."""
    name = f"{network_name} earlier"
    private.save(name, SMALL)
    yield name
    assert private.load(name) == SMALL


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def half_done(spawn, raw, large_file):
    """Start an import, and freeze it once some but not all of its edges are committed."""
    started = []

    def start(name, *options):
        before = raw(EDGES, name=name)
        started.append(importer := spawn("import", large_file, "--name", name, *options))
        wait_until(lambda: raw(EDGES, name=name) != before)
        importer.send_signal(signal.SIGSTOP)
        assert raw(EDGES, name=name)[0][0] < LARGE.rows
        return importer

    yield start
    for importer in started:
        importer.kill()


def kill(importer, store, name):
    importer.kill()
    importer.communicate()
    wait_until(lambda: not store.is_being_written(name))


def test_a_second_import_is_refused_and_a_killed_one_leaves_nothing(
    private, network_name, earlier, half_done
):
    importer = half_done(network_name)
    assert network_name not in [summary.name for summary in private.list()]
    with pytest.raises(InputError, match="another import that is running"):
        private.save(network_name, SMALL)
    kill(importer, private, network_name)
    left = "MATCH (n) WHERE $name IN [n.network, n.name] RETURN count(n)"
    assert private.query(left, {"name": network_name}).item() == 0
    private.save(network_name, SMALL)


def test_a_killed_append_changes_nothing(private, earlier, half_done):
    importer = half_done(earlier, "--append")
    assert private.load(earlier) == SMALL
    kill(importer, private, earlier)
    assert private.query(EDGES, {"name": earlier}).item() == SMALL.rows


def test_of_imports_that_race_for_a_name_one_wins(store, network_name):
    def save(_):
        with netstore.Store() as own:
            return own.save(network_name, SMALL)

    with ThreadPoolExecutor(4) as pool:
        errors = [job.exception() for job in [pool.submit(save, racer) for racer in range(4)]]
    assert sorted(type(error).__name__ for error in errors) == ["InputError"] * 3 + ["NoneType"]
    assert store.load(network_name) == SMALL


def test_ctrl_c_ends_a_query_on_the_server_too(private, raw, network_name):
    def running():
        return any(ENDLESS in (query or "") for (query,) in raw("SHOW TRANSACTIONS YIELD currentQuery"))

    def interrupt():
        wait_until(running)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with ThreadPoolExecutor(1) as pool, pytest.raises(KeyboardInterrupt):
        pool.submit(interrupt)
        private.query(
            f"CREATE (:Own {{name: $name}}) WITH 1 AS one {ENDLESS}", {"name": network_name}, write=True
        )
    signal.signal(signal.SIGINT, handler)
    assert not running()
    assert raw("MATCH (n:Own {name: $name}) RETURN n", name=network_name) == []


def test_the_server_is_killed_during_an_import_a_query_and_a_session(
    private, network_name, earlier, half_done, crash_server, raw, spawn
):
    """One crash serves for all of these, since a restart is slow."""
    with (
        private.create(f"{network_name} live", SMALL, patience=300) as session,
        ThreadPoolExecutor(1) as pool,
    ):
        importer = half_done(network_name)
        query = pool.submit(private.query, ENDLESS)
        wait_until(lambda: [ENDLESS] in raw("SHOW TRANSACTIONS YIELD currentQuery"))
        crash_server()
        importer.send_signal(signal.SIGCONT)
        reading, failure = importer.communicate()[1].split("\n", 1)
        assert reading.startswith("Read ")
        for message in (failure, str(query.exception())):
            assert "stopped during the request" in message
            assert len(message.strip().splitlines()) == 1
        assert importer.returncode == 1

        rivals = [spawn("server", "start", "--json") for _ in range(2)]
        session.add_interactions(np.array([2, 0]), np.array([0, 2]), time=[3])
        assert len({rival.communicate()[0] for rival in rivals}) == 1
        assert [rival.returncode for rival in rivals] == [0, 0]
    assert private.load(f"{network_name} live") == Interactions.from_lists(["ab", "bc", "ca"], time=[1, 2, 3])
    assert private.query(EDGES, {"name": network_name}).item() == 0
    private.save(network_name, SMALL)


def test_a_disk_that_is_too_full_is_noticed_first(private, network_name, earlier, monkeypatch):
    usage = shutil.disk_usage(".")._replace(free=1 << 20)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    with pytest.raises(StoreError, match=r"disk is too full.* 1 MB free"):
        private.save(network_name, SMALL)
    assert network_name not in private


def test_the_disk_fills_during_an_import(private, server, network_name, earlier):
    """A limit on the size of the server's files makes its writes fail, as they do on a full disk."""
    logs = (server.home / "data" / "transactions" / "neo4j").glob("neostore.transaction.db.*")
    limit = max(logs, key=lambda log: log.stat().st_mtime).stat().st_size + 200_000
    psutil.Process(server.status().pid).rlimit(psutil.RLIMIT_FSIZE, (limit, limit))
    try:
        with pytest.raises(StoreError, match=r"could not write to its disk.*netstore server stop"):
            private.save(network_name, LARGE)
    finally:
        server.stop()
    assert private.query(EDGES, {"name": network_name}).item() == 0


def test_a_wrong_password_is_named_but_not_shown(server, cli, monkeypatch):
    monkeypatch.setenv("NETSTORE_URI", server.uri)
    monkeypatch.setenv("NETSTORE_PASSWORD", "not-the-password")
    message = cli("list", fails=True)
    assert "refused the password" in message
    assert "not-the-password" not in message
    monkeypatch.setenv("NETSTORE_PASSWORD", server.password)
    assert cli("query", "RETURN 1 AS one", "--json") == [{"one": 1}]
    assert "NETSTORE_URI is set" in cli("server", "backup", "all.dump", fails=True)
    monkeypatch.setenv("NETSTORE_DATABASE", "other")
    assert "no database 'other'" in cli("list", fails=True)


@pytest.mark.parametrize(
    ("uri", "message"),
    [
        ("bolt://127.0.0.1:{port}", "not answering"),
        ("neo4j://127.0.0.1:{port}", "not answering"),
        ("http://127.0.0.1:{port}", "not a Neo4j address"),
        ("bolt://neo4j:secret@127.0.0.1:{port}", "NETSTORE_PASSWORD"),
    ],
)
def test_a_server_that_is_down_or_misnamed(cli, monkeypatch, uri, message):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        monkeypatch.setenv("NETSTORE_URI", uri.format(port=silent.getsockname()[1]))
        said = cli("list", fails=True)
    assert message in said
    assert "secret" not in said


@pytest.mark.parametrize(
    ("change", "undo", "message"),
    [
        ("MATCH (n:Netstore) SET n.format = 3", "MATCH (n:Netstore) SET n.format = 2", "upgrade netstore"),
        ("MATCH (n:Netstore) DELETE n", "CREATE (:Netstore {format: 2})", "someone else's"),
    ],
)
def test_a_newer_or_foreign_store_is_not_touched(private, raw, network_name, earlier, change, undo, message):
    raw(change)
    try:
        for command in (
            private.list,
            lambda: private.save(network_name, SMALL),
            lambda: private.drop(earlier),
        ):
            with pytest.raises(StoreError, match=message):
                command()
    finally:
        raw(undo)
    assert network_name not in private
