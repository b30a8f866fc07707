"""Sessions written to a real Neo4j: whole prefixes, and exactly once."""

import json
import random
import signal
import time
from datetime import UTC, datetime

import numpy as np
import pytest

import dynamics
from dynamics import Scenario, Session, Sink, StoreSink
from netstore import InputError, StoreError
from netstore.models import Hollywood, Rewiring

CALLS = {"model": "hollywood", "rate": 100.0, "alpha": 0.4, "theta": 50.0, "sizes": {"2": 0.8, "3": 0.2}}
TIES = {"model": "rewiring", "size": 60, "form": 0.02, "dissolve": 0.4, "initial": "stationary"}

FILE = """
name = "{name}"
seed = 7
until = 600

[[process]]
network = "{name}-calls"
model = "hollywood"
rate = 100.0
alpha = 0.4
theta = 50.0
sizes = {{ 2 = 0.8, 3 = 0.2 }}

[[process]]
network = "{name}-ties"
model = "rewiring"
continuous = true
size = 60
form = 0.02
dissolve = 0.4
initial = "stationary"

[[change]]
at = 20
network = "{name}-calls"
alpha = 0.6

[[change]]
at = 30
network = "{name}-ties"
form = 0.04
"""


def scenario(name, process, **keys):
    return Scenario.of({"name": name, "seed": 7, "until": 10, "process": [process], **keys})


def written(tmp_path, name):
    path = tmp_path / "scenario.toml"
    path.write_text(FILE.format(name=name))
    return path


def unbroken(given, store=None):
    session = dynamics.prepare(given, store=store)
    session.run((given if isinstance(given, Scenario) else Scenario.read(given)).until)
    return {name: session.network(name) for name in session.processes}


def assert_stored(store, networks):
    """The store holds these networks, numbered alike, and no vertex or row besides."""
    for name, network in networks.items():
        loaded = store.load(name)
        assert loaded == network
        assert loaded.to_frame().equals(network.to_frame())
        assert loaded.vertices.names.equals(network.vertices.names)
        counts = store.query(
            "RETURN COUNT { (:Vertex {network: $name}) } AS vertices,"
            " COUNT { (:Interaction {network: $name}) }"
            " + COUNT { (:Vertex {network: $name})-[:EDGE|TIE]->() } AS rows",
            {"name": name},
        )
        assert counts.row(0) == (len(network.vertices), network.rows)


def wait_for_events(store, name, more_than, child):
    while child.poll() is None:
        for status in dynamics.sessions(store).iter_rows(named=True):
            if status["name"] == name and status["status"] == "running" and status["events"] > more_than:
                return status["events"]
        time.sleep(0.25)
    pytest.fail(f"the session ended too soon: {child.communicate()}")


@pytest.mark.parametrize(
    ("process", "start"),
    [
        (CALLS, None),
        ({**CALLS, "sizes": {"2": 1.0}}, datetime(2024, 3, 1, tzinfo=UTC)),
        (TIES, None),
        ({**TIES, "directed": True, "step": 0.1, "size": 15}, datetime(2024, 3, 1, tzinfo=UTC)),
        ({**TIES, "continuous": True, "step": 0.7}, datetime(2024, 3, 1, tzinfo=UTC)),
        ({"model": "preferential-attachment", "m": 2, "step": 0.05}, None),
    ],
)
def test_a_session_that_is_extended_stores_what_one_run_in_memory_makes(store, network_name, process, start):
    whole = scenario(network_name, process, start=start)
    dynamics.run(whole.changed(until=4.3), store=store, batch_size=300)
    status = dynamics.resume(network_name, store=store, until=10)
    assert (status.status, status.time) == ("finished", 10)
    assert_stored(store, unbroken(whole))
    assert dynamics.resume(network_name, store=store).events == status.events


def test_a_reader_sees_only_whole_interactions_in_an_unbroken_prefix(store, network_name, spawn, tmp_path):
    path = written(tmp_path, network_name)
    log, history = unbroken(path).values()
    child = spawn("stream", "run", path, "--pace", 3, "--json")
    wait_for_events(store, network_name, 0, child)
    seen = set()
    while len(seen) < 5 and child.poll() is None:
        part = store.load(f"{network_name}-calls")
        assert part == log.take(np.arange(part.rows)).without_isolates()
        size, rows, members = store.query(
            "MATCH (n:Network {name: $name}) WITH n.size AS size "
            "OPTIONAL MATCH (i:Interaction {network: $name})-[m:MEMBER]->() WHERE i.number < size "
            "RETURN size, count(DISTINCT i) AS rows, count(m) AS members",
            {"name": f"{network_name}-calls"},
        ).row(0)
        assert (rows, members) == (size, log.offsets[size])
        ties = store.load(f"{network_name}-ties")
        assert ties.snapshot(ties.times[-1]) == history.snapshot(ties.times[-1])
        seen.add(part.rows)
    child.terminate()
    assert json.loads(child.communicate()[0])["status"] == "stopped"


def test_kills_of_the_writer_and_the_server_lose_and_repeat_nothing(
    store, network_name, spawn, crash_server, tmp_path, cli
):
    path, rng, events = written(tmp_path, network_name), random.Random(1), 0
    for words in (["run", path], ["resume", network_name]):
        child = spawn("stream", *words, "--pace", 3, "--batch-size", 50)
        wait_for_events(store, network_name, events, child)
        time.sleep(rng.random() * 0.3)
        child.kill()
        child.communicate()
        *_, status = dynamics.watch(network_name, store=store, every=0.1)
        assert status.status == "interrupted"
        assert f"stream resume {network_name}" in str(status)
        events = status.events

    child = spawn("stream", "resume", network_name, "--pace", 1, "--json")
    wait_for_events(store, network_name, events, child)
    assert "is being written" in cli("stream", "resume", network_name, fails=True)
    crash_server()
    wait_for_events(store, network_name, next(dynamics.watch(network_name, store=store)).events, child)
    child.send_signal(signal.SIGINT)
    out, err = child.communicate()
    assert (child.returncode, json.loads(out)["status"], err) == (0, "stopped", "")

    until = json.loads(out)["time"] + 40
    final = cli("stream", "resume", network_name, "--until", until, "--pace", "inf", "--json")
    assert_stored(store, unbroken(Scenario.read(path).changed(until=until)))
    listed = [row for row in cli("stream", "list", "--json") if row["name"] == network_name]
    assert [(row["status"], row["events"]) for row in listed] == [("finished", final["events"])]
    for words in ([], ["--follow"]):
        assert cli("stream", "watch", network_name, "--json", *words)["networks"] == final["networks"]


def test_a_stored_network_is_continued_in_place_from_its_fit(store, network_name):
    session = Session(seed=1)
    session.arrivals("past", Hollywood(alpha=0.5, theta=10), 50)
    session.run(10)
    past = session.network("past")
    store.save(network_name, past)
    whole = scenario(
        f"{network_name}-more", {"network": network_name, "model": "hollywood", "from": network_name}
    )
    (added,) = unbroken(whole, store).values()
    dynamics.run(whole.changed(until=5), store=store)
    dynamics.resume(whole.name, store=store, until=10)
    loaded = store.load(network_name)
    assert loaded.to_frame().equals(past.to_frame().vstack(added.to_frame()))
    assert [step.name for step in loaded.provenance.steps()] == [whole.name, "session"]


def test_a_replay_resumes_and_refuses_a_log_that_has_changed(store, network_name, tmp_path):
    log = tmp_path / "log.csv"
    rows = "source,target,time,count,note\na,b,10,2,x\nb,c,12,1,y\nc,a,12,3,z\nd,a,19,1,w\n"
    log.write_text(rows)
    whole = scenario(network_name, {"replay": str(log)}, until=20)
    assert dynamics.run(whole.changed(until=2), store=store).events == 3
    log.write_text(rows.replace("b,c", "b,a"))
    with pytest.raises(StoreError, match="does not give the 3 events"):
        dynamics.resume(network_name, store=store, until=20)
    log.unlink()
    with pytest.raises(InputError, match="put them back"):
        dynamics.resume(network_name, store=store, until=20)
    log.write_text(rows)
    dynamics.resume(network_name, store=store, until=20)
    assert_stored(store, unbroken(whole))


@pytest.mark.parametrize("continuous", [False, True])
def test_a_stored_history_is_replayed_into_its_copy(store, network_name, continuous):
    history = Rewiring(form=0.1, dissolve=0.4, continuous=continuous).simulate(10, until=10, seed=1)
    store.save(f"{network_name}-source", history)
    dynamics.run(scenario(network_name, {"replay": f"{network_name}-source"}, until=4.5), store=store)
    dynamics.resume(network_name, store=store, until=10)
    assert store.load(network_name) == history


def test_a_python_session_resumes_after_an_error_in_another_sink(store, network_name):
    class Faulty(Sink):
        def write(self, batch):
            if batch.first > 300:
                raise ZeroDivisionError

    def session():
        made = Session(network_name, seed=1)
        made.arrivals(network_name, Hollywood(alpha=0.5, theta=10), 100)
        return made

    with pytest.raises(ZeroDivisionError):
        session().run(10, Faulty(), StoreSink(store), batch_size=200)
    assert next(dynamics.watch(network_name, store=store)).status == "failed"
    with pytest.raises(InputError, match="run from Python"):
        dynamics.resume(network_name, store=store)
    session().run(10, StoreSink(store, resume=True))
    whole = session()
    whole.run(10)
    assert_stored(store, {network_name: whole.network(network_name)})


def test_nothing_stored_is_overwritten(store, network_name):
    first = scenario(network_name, CALLS, until=1)
    dynamics.run(first, store=store)
    with pytest.raises(InputError, match="stream resume"):
        dynamics.run(first, store=store)
    other = {"name": "other", "process": [{**CALLS, "network": name} for name in ("fresh", network_name)]}
    with pytest.raises(InputError, match="already has a network"):
        dynamics.run(other, store=store)
    with pytest.raises(InputError, match="already stored"):
        dynamics.resume(network_name, store=store, until=0.5)
    assert "fresh" not in store
    assert_stored(store, unbroken(first))
    assert next(dynamics.watch(network_name, store=store)).status == "finished"
