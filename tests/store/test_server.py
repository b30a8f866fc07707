import io
import socket
import stat
import time
from contextlib import suppress

import psutil

from netstore.networks import Interactions
from netstore.store import PrivateServer
from netstore.store.server import process

NETWORK = Interactions.from_lists(["abc", "cd"], time=[1.5, 2.5])


def test_the_server_is_private(server, cli):
    status = cli("server", "status", "--json")
    process = psutil.Process(status["pid"])
    sockets = process.net_connections()
    assert {held.laddr.ip.removeprefix("::ffff:") for held in sockets} == {"127.0.0.1"}
    (listener,) = (held for held in sockets if held.status != psutil.CONN_ESTABLISHED and not held.raddr)
    assert status["uri"] == f"bolt://127.0.0.1:{listener.laddr.port}"
    assert stat.S_IMODE(server.password_file.stat().st_mode) == 0o600
    said = cli("server", "status")
    assert status["uri"] in said
    assert status["password_file"] in said
    assert server.password not in f"{said} {process.cmdline()} {process.environ()}"


def test_nothing_is_reported_to_anyone(raw):
    names = ".*(usage_report|telemetry|fleet.*)[.]enabled"
    switches = raw("SHOW SETTINGS YIELD name, value WHERE name =~ $names RETURN value", names=names)
    assert switches
    assert all(value == "false" for (value,) in switches)


def test_backup_and_restore(private, server, network_name, cli, tmp_path):
    dump, wrong = tmp_path / "all of it.dump", tmp_path / "wrong.dump"
    private.save(network_name, NETWORK)
    assert not cli("server", "stop", "--json")["running"]
    cli("server", "backup", dump)
    assert not server.status().running

    wrong.write_bytes(dump.read_bytes()[:2000])
    assert "could not read" in cli("server", "restore", wrong, fails=True)

    # Everything is lost, the password too.
    (server.home / "data").rename(tmp_path / "lost")
    (server.home / "data").mkdir()
    (server.home / "data" / "since").touch()
    server.password_file.unlink()
    previous = cli("server", "restore", dump, "--json")["previous"]
    assert private.load(network_name) == NETWORK
    assert (server.home / previous / "data" / "since").exists()


def test_a_backup_replaces_no_data_and_interrupts_no_writer(
    private, server, network_name, cli, tmp_path, monkeypatch
):
    (tmp_path / "data.csv").write_text("source,target\n")
    assert "--force" in cli("server", "backup", tmp_path / "data.csv", fails=True)
    monkeypatch.setattr("netstore.store.server.private.WAIT_SECONDS", 0)
    pid = server.status().pid
    with private.create(network_name, NETWORK):
        assert "is writing" in cli("server", "backup", tmp_path / "all.dump", fails=True)
    assert server.status().pid == pid
    assert [path.name for path in tmp_path.iterdir()] == ["data.csv"]


def test_the_next_command_recovers_from_a_killed_backup_and_its_server_stops_when_idle(
    private, server, network_name, spawn, tmp_path, monkeypatch
):
    """One restart serves for both, since it is slow."""
    private.save(network_name, NETWORK)
    backup = spawn("server", "backup", tmp_path / "all.dump")
    while True:
        time.sleep(0.01)
        dumps = psutil.Process(backup.pid).children()
        with suppress(psutil.NoSuchProcess):  # The first child only asks for Java's version.
            if dumps and "-version" not in dumps[0].cmdline() and any(server.home.glob(".netstore-*")):
                break
    backup.kill()
    backup.communicate()

    monkeypatch.setenv("NETSTORE_IDLE_MINUTES", "0.02")
    assert private.load(network_name) == NETWORK
    assert not process.is_running(dumps[0])
    assert not [*tmp_path.iterdir(), *server.home.glob(".netstore-*")]
    time.sleep(2)
    assert server.status().running, "a client is still connected"
    private.close()
    psutil.Process(server.status().pid).wait(30)


def test_a_restore_that_was_killed_between_its_moves_is_finished(tmp_path):
    (tmp_path / "classpath").touch()
    (tmp_path / ".netstore-restoring" / "loaded" / "databases").mkdir(parents=True)
    server = PrivateServer(tmp_path)
    assert server.exists
    server.stop()
    assert (tmp_path / "data" / "databases").exists()


def test_a_terminal_is_asked_before_a_drop_or_restore(private, network_name, cli, monkeypatch):
    private.save(network_name, NETWORK)
    for words in (["drop", network_name], ["server", "restore", "all.dump"]):
        monkeypatch.setattr("sys.stdin", answer := io.StringIO("n\n"))
        answer.isatty = lambda: True
        assert "Aborted" in cli(*words, fails=True)
    assert network_name in private
    cli("drop", network_name, "--yes")
    assert network_name not in private


def test_a_port_that_is_taken_while_java_starts_is_given_up(tmp_path, monkeypatch):
    from netstore.store.server import private

    with socket.create_server(("127.0.0.1", 0)) as other:
        taken, free_port = [other.getsockname()[1]], private._free_port
        monkeypatch.setattr(private, "_free_port", lambda port: taken.pop() if taken else free_port(port))
        server = private.PrivateServer(tmp_path)
        try:
            assert server.start().running and str(other.getsockname()[1]) != (tmp_path / "port").read_text()
        finally:
            server.stop()
