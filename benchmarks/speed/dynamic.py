"""Tie changes against ergmx, and the cost of a process on a million vertices."""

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


def rows() -> Iterator[Row]:
    yield from _against_ergmx()
    yield _million("stream", "changes")
    yield _million("history", "spells")
