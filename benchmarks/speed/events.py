"""The relational event model: fitting, many predictions, and drawing.

The rows on CollegeMsg need the public data in NETSTORE_TEST_DATA. remstimate needs R, so its time is quoted.
"""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

import netstore
from benchmarks.harness import Row, python, race, seconds
from benchmarks.logs import hubs
from netstore.models import RelationalEvent

SIX_TERMS = "inertia + reciprocity + indegree_receiver + otp + rrank_send + rrank_receive"
#: CPU seconds of remstimate 3.1 on the same events, measured once on a busy two-core machine.
REMSTIMATE = 8.6

_LARGE = """
import numpy, polars, netstore
from benchmarks.harness import seconds
from netstore.models import RelationalEvent
RelationalEvent.fit(RelationalEvent.example().simulate(300, seed=1))
size, rng = {size}, numpy.random.default_rng(1)
vertices = netstore.Vertices.numbered(size // 10)
source = (len(vertices) * rng.random(size) ** 2).astype(numpy.int32)
target = (source + numpy.minimum(rng.zipf(1.5, size), len(vertices) - 1)) % len(vertices)
log = netstore.Interactions.from_pairs(vertices, source, target, time=polars.int_range(size, eager=True))
print(seconds(lambda: RelationalEvent.fit(log, population="open")))
"""


def college_rows(file: Path) -> Iterator[Row]:
    log = netstore.read(file, columns="source,target,time")
    start = log.induced(np.argsort(-log.degrees)[:200]).take(np.arange(7208))
    options = {"terms": SIX_TERMS, "risk": "receiver", "population": "closed"}
    whole, small, sampled = race(
        lambda: RelationalEvent.fit(log),
        lambda: RelationalEvent.estimate(start, **options),
        lambda: RelationalEvent.estimate(start, controls=16, **options),
    )
    job = f"Receiver-choice model, six terms, {start.rows:,} events on 200 actors"
    yield Row(job, "remstimate", small, REMSTIMATE, 50, note="its time is quoted")
    yield Row(f"{job}, with 16 controls", "remstimate", sampled, REMSTIMATE, None, note="its time is quoted")
    yield Row("Event model with default terms, all of CollegeMsg", "a limit", whole, 5, 1)


def rows(size: int = 10_000_000) -> Iterator[Row]:
    if folder := os.environ.get("NETSTORE_TEST_DATA"):
        yield from college_rows(Path(folder) / "edges/CollegeMsg.txt.gz")

    run, job = (
        python("-c", _LARGE.format(size=size)),
        f"Event model, {size:,} events on {size // 10:,} vertices",
    )
    yield Row(job, "a limit", float(run.output), 120, 1)
    yield Row(f"{job}: peak memory", "a limit", run.gigabytes, 4, 1, "GB", "making the log included")

    log = hubs(size // 10)
    queries = log.to_frame().tail(size // 200).select("source", "time")
    once, all_of_them = (
        seconds(lambda q=q: netstore.predict(log, queries=q)) for q in (queries[:1], queries)
    )
    job = f"Top 10 targets for {queries.height:,} queries, {log.rows:,} events"
    note = f"after a fit of {once:.0f} s"
    yield Row(job, "2,000 a second", all_of_them - once, queries.height / 2000, 1, note=note)

    terms = "inertia(scale=log) + reciprocity(half_life=500, scale=log) + outdegree_sender(scale=log)"
    original = RelationalEvent(terms, [3, 3, 0.6], vertices=10_000).simulate(size // 100, seed=1)
    model, times = (
        RelationalEvent.fit_to_simulate(original, True).model,
        pl.int_range(original.rows, eager=True),
    )
    (time,) = race(lambda: model.draw_at(times, np.random.default_rng(1)))
    yield Row(
        "Drawing a twin from the event model, 10,000 vertices", "100,000 a second", time, len(times) / 1e5, 1
    )
