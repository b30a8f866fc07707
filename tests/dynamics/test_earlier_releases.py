"""A session resumes by being drawn again, so a seed must go on giving the events that it gave at first.

The two files beside this one were written by the first release.
"""

import json
import zlib
from pathlib import Path

import pytest

import dynamics

HERE = Path(__file__).parent
STREAMS = [json.loads(line) for line in (HERE / "released_streams.jsonl").read_text().splitlines()]

#: The rows and checksum of each network, in the first release's unbroken run of the stopped session.
UNBROKEN = {"saved-calls": (30, 671892642), "saved-ties": (26, 2496324560), "saved-waves": (27, 2504579818)}


def checksum(network):
    return zlib.crc32(network.to_frame().write_ndjson().encode())


def test_a_session_that_the_first_release_stopped_resumes_to_the_same_events(store):
    store.query((HERE / "stopped_session.cypher").read_text(), write=True)
    stopped = next(dynamics.watch("saved", store=store))
    assert (stopped.status, stopped.time, stopped.events) == ("stopped", 5.5, 31)
    assert dynamics.resume("saved", store=store, pace=float("inf")).status == "finished"
    for name, unbroken in UNBROKEN.items():
        network = store.load(name)
        assert (network.rows, checksum(network)) == unbroken
        store.drop(name)


@pytest.mark.parametrize("stream", STREAMS, ids=lambda stream: stream["process"]["model"])
def test_each_law_and_clock_streams_what_it_did_in_the_first_release(stream):
    session = dynamics.prepare({"name": "net", "seed": 7, "process": [{**stream["process"], "monitors": []}]})
    events = session.run(10).events
    assert (events, checksum(session.network("net"))) == (stream["events"], stream["checksum"])
