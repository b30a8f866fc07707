"""A connection that fails names its cause. The servers here are small imitations on loopback."""

import socket
import ssl
import threading
from contextlib import contextmanager, suppress

import pytest
import trustme

from netstore import Store, StoreError
from netstore.store import connection


@contextmanager
def listening(answer):
    """Serve each connection with `answer(socket)`, and yield the address."""

    def serve():
        with suppress(OSError):
            while True:
                with listener.accept()[0] as client, suppress(OSError):
                    answer(client)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"127.0.0.1:{listener.getsockname()[1]}"
        listener.shutdown(socket.SHUT_RDWR)


def tls(client):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    context.wrap_socket(client, server_side=True).close()


def replying(reply):
    return lambda client: (client.recv(20), client.sendall(reply))


@pytest.mark.parametrize("scheme", ["bolt", "neo4j"])
@pytest.mark.parametrize(
    ("security", "answer", "message"),
    [
        ("", tls, "requires TLS"),
        ("+s", tls, "does not trust"),
        ("", replying(b"HTTP/1.1 400 Bad Request\r\n\r\n"), "web port"),
        ("", replying(bytes(4)), "too old"),
    ],
)
def test_a_wrong_kind_of_server(scheme, security, answer, message):
    with (
        listening(answer) as address,
        pytest.raises(StoreError, match=message),
        Store(f"{scheme}{security}://{address}") as store,
    ):
        store.list()


def test_tls_to_a_server_without_it(server):
    with (
        Store(server.uri.replace("bolt", "bolt+s")) as store,
        pytest.raises(StoreError, match="not speak TLS"),
    ):
        store.list()


def test_a_release_that_is_too_old(server, monkeypatch):
    monkeypatch.setattr(connection, "_OLDEST", (9999, 0))
    with Store(server.uri, password=server.password) as store, pytest.raises(StoreError, match="too old"):
        store.list()
