"""Real events into the store: exactly once, whatever happens to the file or the follower."""

import json
import subprocess
import time

import pytest

import dynamics
import netstore
from dynamics.sources import lines
from netstore.store.commit.claims import Claim

HEADER = "source,target,time\n"


def rows(numbers):
    return "".join(f"v{k % 7},v{k % 11},2024-03-01T{k // 60:02}:{k % 60:02}:00Z\n" for k in numbers)


@pytest.fixture(autouse=True)
def log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "log.csv"


def add(path, text):
    with path.open("a") as file:
        file.write(text)


def assert_holds(store, name, text, tmp_path):
    (tmp_path / ".whole.csv").write_text(text)
    assert store.load(name) == netstore.read(tmp_path / ".whole.csv")


def test_half_lines_late_events_and_bad_rows(store, network_name, log, cli, tmp_path):
    log.write_text(HEADER + rows([50]) + "broken\n" + rows([51]) + rows([52])[:9])
    first = cli("stream", "follow", log, "--name", network_name, "--idle", 0, "--json")
    assert (first["status"], first["events"], first["rejected"]) == ("finished", 2, 1)
    assert "not yet a whole row" in first["notes"][0]
    add(log, rows([52])[9:] + rows(range(40)) + "a,b,noon\n,b,2024-03-01T00:00Z\n" + rows([60]))
    assert cli("stream", "resume", network_name, "--json")["rejected"] == 3
    assert_holds(store, network_name, HEADER + rows([50, 51, 52, *range(40), 60]), tmp_path)
    aside = list(map(json.loads, (tmp_path / f"{network_name}.rejected.jsonl").read_text().splitlines()))
    assert [row["text"] for row in aside] == ["broken", "a,b,noon", ",b,2024-03-01T00:00Z"]
    assert all(row["reason"] for row in aside)
    assert "2024-03-01 01:00" in cli("stream", "watch", network_name)


@pytest.mark.parametrize("header", [HEADER, ""])
def test_rotation_and_truncation(store, network_name, log, tmp_path, header):
    log.write_text(HEADER + rows(range(5)))
    dynamics.follow(log, network_name, idle=0, store=store)
    add(log, rows(range(5, 8)))
    log.rename("log.csv.2")
    time.sleep(0.01)
    (tmp_path / "log.csv.1").write_text(header + rows(range(8, 10)))
    log.write_text(header + rows(range(10, 20)))
    assert dynamics.resume(network_name, store=store).events == 20
    log.write_text(header + rows(range(20, 40)))
    dynamics.resume(network_name, store=store)
    assert_holds(store, network_name, HEADER + rows(range(40)), tmp_path)


def test_a_folder_in_a_scenario(store, network_name, tmp_path):
    (tmp_path / "1.csv").write_text(HEADER + rows([1]))
    (tmp_path / "2.csv").write_text("time,target,source\n2024-03-01T00:02:00Z,v2,v3\n")
    dynamics.run({"name": network_name, "process": [{"follow": ".", "idle": 0}]}, store=store)
    add(tmp_path / "1.csv", rows([3]))
    (tmp_path / "3.jsonl").write_text("")
    dynamics.resume(network_name, store=store)
    assert_holds(
        store, network_name, HEADER + rows([1]) + "v3,v2,2024-03-01T00:02:00Z\n" + rows([3]), tmp_path
    )


def test_a_block_that_was_cut_off_is_stored_and_set_aside_once(
    store, network_name, log, tmp_path, monkeypatch
):
    text = 'source,target,note\na,b,"two\nlines"\n'
    log.write_text(text)
    dynamics.follow(log, network_name, idle=0, store=store)
    add(log, "b,c,x\nbroken\n")
    publish = Claim.publish
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(
            Claim, "publish", lambda claim, header: publish(claim, header) if header.rows < 2 else 1 / 0
        )
        dynamics.resume(network_name, store=store)
    assert dynamics.resume(network_name, store=store).rejected == 1
    assert len((tmp_path / f"{network_name}.rejected.jsonl").read_text().splitlines()) == 1
    assert_holds(store, network_name, text + "b,c,x\n", tmp_path)


def test_json_lines_from_a_pipe(store, network_name, spawn):
    child = spawn("stream", "follow", "-", "--name", network_name, "--json", stdin=subprocess.PIPE)
    out, err = child.communicate(
        '{"source": "a", "target": "b"}\n{"source": \n{"source": "b", "target": "c"}'
    )
    assert (json.loads(out or "{}").get("rejected"), len(err.splitlines())) == (1, 1), err
    assert store.load(network_name).to_frame().rows() == [("a", "b"), ("b", "c")]


def test_a_file_that_cannot_be_read_at_all_is_an_error(store, network_name, log):
    log.write_text(HEADER + "a,b,01/02/2024\nb,c,03/04/2024\n")
    with pytest.raises(netstore.InputError, match="day-first"):
        dynamics.follow(log, network_name, idle=0, store=store)
    assert network_name not in store


def test_scattered_bad_lines_cost_about_one_reading_each(monkeypatch):
    good = rows(range(1400)).encode().splitlines(keepends=True)
    bad = [b"a,b,noon%d\n" % number for number in range(40)] + [b"broken\n"] * 160
    block = [line for number, each in enumerate(bad) for line in (*good[7 * number :][:7], each)]
    sample, _ = lines.Sample.of([HEADER.encode(), *good], "log.csv", {})
    readings, read_bytes = [], lines.read_bytes
    monkeypatch.setattr(lines, "read_bytes", lambda *given: readings.append(1) or read_bytes(*given))
    logs, rejected = sample.read(block, "log.csv", {}, lambda log: None)
    assert [log.to_frame().rows() for log in logs] == [
        read_bytes(b"".join([HEADER.encode(), *good]), "log.csv", {}).to_frame().rows()
    ]
    assert [row.text for row in rejected] == [line.decode().strip() for line in bad]
    assert "noon39" in rejected[39].reason and len(readings) < 100
