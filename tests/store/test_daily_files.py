"""Importing the same folder again and again stores each row once."""

import gzip
import json

import pytest

import netstore
from netstore import History
from netstore.networks import Vertices

HEADER = "source,target,time\n"


def day(number, *pairs):
    return "".join(f"{a},{b},2024-03-{number:02}T09:00:00Z\n" for a, b in pairs)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


@pytest.fixture
def run(cli, network_name):
    return lambda *words, **how: cli(
        "import", *(words or ["in/"]), "--name", network_name, "--append", "--json", **how
    )


def test_each_file_is_stored_once_under_any_name(store, network_name, folder, run):
    (folder / "2.csv").write_text(HEADER + day(2, "ab", "ab"))
    assert run()["added"] == ["in/2.csv"]
    (folder / "copy.csv.gz").write_bytes(gzip.compress((folder / "2.csv").read_bytes()))
    (folder / "3.csv").write_text(HEADER + day(3, "bc"))
    (folder / "late.csv").write_text(HEADER + day(1, "ca"))
    second = run()
    assert (second["added"], second["skipped"]) == (
        ["in/3.csv", "in/late.csv"],
        ["in/2.csv", "in/copy.csv.gz"],
    )
    assert run("in/*.csv", "in/copy.csv.gz")["added"] == []
    assert store.load(network_name).to_frame().select("source", "target").rows() == [
        tuple(pair) for pair in ("ca", "ab", "ab", "bc")
    ]
    assert run("in/2.csv", "--again")["interactions"] == 6


def test_a_grown_file_adds_its_new_rows_and_a_changed_one_nothing(store, network_name, folder, run, cli):
    log = folder / "log.csv"
    log.write_text((HEADER + day(5, "ab", "bc")).rstrip())
    cli("import", log, "--name", network_name)
    log.write_text(HEADER + day(5, "ab", "bc", "ab") + day(4, "cd"))
    assert run()["interactions"] == 4
    whole = netstore.read(log)
    assert store.load(network_name) == whole
    log.write_text(HEADER + day(5, "ab", "bx", "ab") + day(4, "cd", "de"))
    (folder / "a.csv").write_text(HEADER + day(6, "ab"))
    assert "'in/log.csv' was stored before" in run(fails=True)
    assert store.load(network_name) == whole


def test_undo_takes_back_one_append_at_a_time(store, network_name, folder, run, cli):
    states = []
    for number, pair in ((2, "ab"), (3, "cd"), (1, "ef")):
        (folder / f"{number}.csv").write_text(HEADER + day(number, pair))
        run()
        states.append((store.load(network_name), cli("describe", network_name, "--json")))
    for network, described in states[-2::-1]:
        assert cli("undo", network_name, "--json") == described
        assert store.load(network_name) == network
    assert "nothing to undo" in cli("undo", network_name, fails=True)
    assert store.query("MATCH (v:Vertex {network: $n}) RETURN count(v)", {"n": network_name}).item() == 2
    assert run()["added"] == ["in/1.csv", "in/3.csv"]
    assert store.load(network_name) == states[-1][0]


def test_undo_keeps_what_a_query_changed(store, network_name):
    store.save(network_name, netstore.Interactions.from_lists(["ab"], time=[1]))
    store.append(network_name, netstore.Interactions.from_lists(["bc"], time=[2]))
    store.query(
        "MATCH ()-[e:EDGE {network: $n, number: 0}]->() SET e.time = 0", {"n": network_name}, write=True
    )
    assert store.undo(network_name).first_time == 0


def test_the_header_does_not_grow_with_waves_or_appends(store, network_name):
    def waves(first, stop):
        return History(Vertices.numbered(2), [0], [1], [first], [None], times=range(first, stop))

    store.save(network_name, waves(0, 100))
    lengths = []
    for first in range(100, 1500, 100):
        store.append(network_name, waves(first, first + 100))
        lengths.append(len(json.dumps(store.header(network_name).to_json())))
    assert lengths[-1] == lengths[-3] < 1500
    assert store.load(network_name) == waves(0, 1500)
    assert store.describe(network_name).waves == 1500
