import stat

import psutil

from netstore.networks import Interactions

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
