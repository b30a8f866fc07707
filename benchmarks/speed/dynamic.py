"""Tie changes against ergmx, the cost of a process on a million vertices, and how fits and tests grow."""

import json
from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Row, python, race
from netstore.models import Rewiring

SIZE, DEGREE, DISSOLVE = 1000, 4, 0.1
FORM = DISSOLVE * DEGREE / (SIZE - 1 - DEGREE)

#: Mean degree 10, so 5 million live ties, with pair and vertex jumps. It prints how much it made.
MILLION = """
import sys, numpy as np
from netstore.models import Rewiring
law = Rewiring(1e-5, 1.0, continuous=True)
rng = np.random.default_rng(1)
first = law.start(1_000_000, rng, "stationary")
jumps = law.changed(vertex_rate=0.1, vertex_form=1e-5, vertex_dissolve=1.0)
if sys.argv[1] == "history":
    count = jumps.simulate(1_000_000, initial=first, until=0.5, seed=1).rows
else:
    stream, count = jumps.evolve(first, rng), 0
    while stream.now < 1:
        count += len(stream.advance(1, 100_000).time)
print(count)
"""

#: Draws a history of about `argv[1]` million spells, and prints how long each job takes on it.
GROWTH = """
import json, sys, time, numpy as np, netstore
from netstore.models import Levy, Rewiring
size = 10_000 * int(sys.argv[1])
law = Rewiring((np.eye(5) * 5 + 1) / size, 0.5)
history = law.simulate(size, until=100, initial="stationary", seed=1)
jobs = {
    "fit rewiring by block": lambda: Rewiring.fit(history, blocks="block"),
    "fit levy": lambda: Levy.fit(history),
    "test levy": lambda: netstore.test("levy", history, seed=1),
    "analyze": lambda: netstore.analyze(history, seed=1),
}
costs = {}
for name, job in jobs.items():
    start = time.perf_counter()
    job()
    costs[name] = time.perf_counter() - start
print(json.dumps(costs))
"""


def _against_ergmx() -> Iterator[Row]:
    import ergmx
    import igraph

    law = Rewiring(FORM, DISSOLVE)
    first = law.start(SIZE, np.random.default_rng(1), "stationary")
    peer = igraph.Graph(SIZE, np.column_stack([first.source, first.target]).tolist())
    log_odds = [np.log(FORM / (1 - FORM)), np.log((1 - DISSOLVE) / DISSOLVE)]
    steps, changes = 2000, {}

    def ours(model: Rewiring) -> None:
        history = model.simulate(SIZE, until=steps, initial=first, seed=1)
        changes[model.continuous] = history.rows - first.rows + history.end.count()

    def theirs() -> None:
        changes["peer"] = ergmx.simulate_dynamic(
            peer, "Form(~edges) + Persist(~edges)", log_odds, steps // 10, seed=1
        )

    *costs, peer_cost = race(lambda: ours(law), lambda: ours(law.changed(continuous=True)), theirs)
    each = 1e6 * peer_cost / (changes["peer"].formed.sum() + changes["peer"].dissolved.sum())
    for continuous, cost in zip((False, True), costs, strict=True):
        job = f"1M tie changes on 1,000 vertices, {'continuous time' if continuous else 'in steps'}"
        yield Row(job, "ergmx", 1e6 * cost / changes[continuous], each, 20, note="kept as a History")


def _million(kept: str, what: str) -> Row:
    run = python("-c", MILLION, kept)
    job = f"Continuous time, 1M vertices, 5M live ties, as a {kept}"
    return Row(job, "a limit", run.gigabytes, 2.0, 1, unit="GB", note=f"{int(run.output):,} {what}")


def _growth() -> Iterator[Row]:
    small, large = (python("-c", GROWTH, millions) for millions in (1, 10))
    before = json.loads(small.output)
    for job, cost in json.loads(large.output).items():
        yield Row(f"{job}, 10M spells", "12 times its time on 1M", cost, 12 * before[job], 1)
    yield Row("Fits, tests and analyze, 10M spells", "a limit", large.gigabytes, 3.0, 1, unit="GB")


def rows() -> Iterator[Row]:
    yield from _against_ergmx()
    yield _million("stream", "changes")
    yield _million("history", "spells")
    yield from _growth()
