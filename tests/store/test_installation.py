"""Downloads, from servers on this machine that misbehave on purpose."""

import hashlib
import io
import json
import platform
import ssl
import sys
import tarfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme

from netstore.core.errors import InputError, StoreError
from netstore.store import PrivateServer
from netstore.store.server.installation import DEFAULT_VERSION, Release

JAR = b"the right bytes" * 1000
RELEASE = Release("5.0", {"group/one.jar": hashlib.sha256(JAR).hexdigest()})


@contextmanager
def serving(answer, context=None):
    """Serve `answer(path)`, which gives the bytes to send and the length to claim. Yields the address."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body, length = answer(self.path)
            self.send_response(200)
            self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"{'https' if context else 'http'}://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NETSTORE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_a_cut_or_altered_jar_is_fetched_again(monkeypatch):
    answers = [JAR[:100], JAR.upper(), JAR, JAR]
    with serving(lambda path: (answers.pop(0), len(JAR))) as address:
        monkeypatch.setenv("NETSTORE_MAVEN_URL", address)
        (jar,) = RELEASE.jars()
        assert (jar.read_bytes(), len(answers)) == (JAR, 1)
        jar.write_bytes(JAR.upper())
        assert RELEASE.jars()[0].read_bytes() == JAR
    assert RELEASE.jars() == [jar]


def test_a_jar_that_stays_wrong_is_never_kept(monkeypatch, cache):
    with serving(lambda path: (JAR.upper(), len(JAR))) as address:
        monkeypatch.setenv("NETSTORE_MAVEN_URL", address)
        with pytest.raises(StoreError, match=r"one.jar arrived altered.*NETSTORE_URI"):
            RELEASE.jars()
    assert not list(cache.rglob("one.*"))


def test_without_a_network_the_message_offers_another_server(monkeypatch, tmp_path):
    with serving(None) as address:
        monkeypatch.setenv("NETSTORE_MAVEN_URL", address)
    with pytest.raises(StoreError, match=r"could not be downloaded.*NETSTORE_URI"):
        PrivateServer(tmp_path / "home").start()


def test_a_home_that_cannot_be_made(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StoreError, match=r"NETSTORE_HOME.*NETSTORE_URI"):
        PrivateServer(tmp_path / "file" / "home").start()


def test_a_folder_with_other_files_of_our_names_is_not_made_a_home(tmp_path):
    (tmp_path / "data").mkdir()
    with pytest.raises(InputError, match="already holds 'data'"):
        PrivateServer(tmp_path).start()
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


def test_only_packaged_releases_can_be_chosen():
    assert (
        f"org/neo4j/neo4j/{DEFAULT_VERSION}/neo4j-{DEFAULT_VERSION}.jar"
        in Release.named(DEFAULT_VERSION).digests
    )
    with pytest.raises(InputError, match=DEFAULT_VERSION):
        Release.named("4.4")


def java_archive():
    script, archive = b"#!/bin/sh\necho 'openjdk version \"21.0.1\"' >&2\n", io.BytesIO()
    entry = tarfile.TarInfo("jdk/bin/java")
    entry.size, entry.mode = len(script), 0o755
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        tar.addfile(entry, io.BytesIO(script))
    return archive.getvalue()


def test_java_is_fetched_where_there_is_none_and_then_remembered(monkeypatch, tmp_path, cache):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "authority.pem"))
    monkeypatch.setenv("CJDK_CACHE_DIR", str(tmp_path / "jdks"))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("JAVA_HOME", raising=False)

    def answer(path):
        processor = "amd64" if platform.machine() == "x86_64" else "arm64"
        index = {sys.platform: {processor: {"jdk@zulu": {"21.0.1": f"tgz+{address}/jdk.tgz"}}}}
        body = json.dumps(index).encode() if path == "/index.json" else java_archive()
        return body, len(body)

    with serving(answer, context) as address:
        monkeypatch.setenv("CJDK_INDEX_URL", f"{address}/index.json")
        java = RELEASE.java()
    assert java.is_relative_to(tmp_path / "jdks")

    monkeypatch.setenv("CJDK_CACHE_DIR", str(tmp_path / "no index"))
    assert RELEASE.java() == java
    java.unlink()
    with pytest.raises(StoreError, match=r"Java 17 or later.*JAVA_HOME.*NETSTORE_URI"):
        RELEASE.java()


@pytest.mark.parametrize("version", ["25.0.2-internal", "21-ea", "17.0.9+9"])
def test_a_java_is_found_whatever_follows_its_version(monkeypatch, tmp_path, version):
    java = tmp_path / "bin" / "java"
    java.parent.mkdir()
    java.write_text(f"#!/bin/sh\necho 'openjdk version \"{version}\" 2026-01-20' >&2\n")
    java.chmod(0o755)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    assert RELEASE.java() == java
