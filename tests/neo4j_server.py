"""Fixtures for a real Neo4j. Each test process gets a private server of its own, in a temporary home.

NETSTORE_TEST_URI (with NETSTORE_TEST_USER, _PASSWORD and _DATABASE) points `store` at another server, which
should hold nothing of value. NETSTORE_TEST_HOME names a home whose server is used and left running.
"""

import os
import time
import uuid

import psutil
import pytest

SETTINGS = ("URI", "USER", "PASSWORD", "DATABASE")


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """Keep every test, and every command that one starts, away from the user's own store."""
    from netstore.store import PrivateServer

    kept = os.environ.get("NETSTORE_TEST_HOME")
    home = kept or str(tmp_path_factory.mktemp("netstore") / "home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NETSTORE_HOME", home)
        # The optimising compiler would spend longer on these small tests than it saves.
        patch.setenv("JDK_JAVA_OPTIONS", "-XX:TieredStopAtLevel=1")
        for name in SETTINGS:
            patch.setenv(f"NETSTORE_{name}", os.environ.get(f"NETSTORE_TEST_{name}", ""))
        yield home
        if not kept:
            PrivateServer(home).stop()


@pytest.fixture(scope="session")
def store(private_home):
    """The store that commands and `netstore.Store()` also reach."""
    from netstore.store import Store

    with Store() as store:
        store.query("RETURN 1")
        yield store


@pytest.fixture
def network_name():
    """A name that no other test uses."""
    return f"test-{uuid.uuid4().hex[:12]}"


@pytest.fixture
def server(private_home, monkeypatch):
    """The running private server. Commands in the test use it even if `store` is another server."""
    from netstore.store import PrivateServer

    monkeypatch.setenv("NETSTORE_URI", "")
    server = PrivateServer(private_home)
    server.start()
    return server


@pytest.fixture
def crash_server(server):
    """Kill the private server outright, and return once it has gone."""

    def crash():
        psutil.Process(server.status().pid).kill()
        while server.status().running:
            time.sleep(0.02)

    return crash
