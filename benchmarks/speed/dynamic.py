"""Tie changes against ergmx, and the cost of a process on a million vertices."""

import subprocess
import sys
from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Row, race
from netstore.models import Rewiring

SIZE, DEGREE, DISSOLVE = 1000, 4, 0.1
FORM = DISSOLVE * DEGREE / (SIZE - 1 - DEGREE)

#: Mean degree 10, so 5 million live ties, with pair and vertex jumps. It prints a count and its peak bytes.
MILLION = """
import resource, sys, numpy as np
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
print(count, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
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
    printed = subprocess.run([sys.executable, "-c", MILLION, kept], capture_output=True, check=True).stdout
    count, peak = map(int, printed.split())
    job = f"Continuous time, 1M vertices, 5M live ties, as a {kept}"
    return Row(job, "a limit", peak / 1e9, 2.0, 1, unit="GB", note=f"{count:,} {what}")


def rows() -> Iterator[Row]:
    yield from _against_ergmx()
    yield _million("stream", "changes")
    yield _million("history", "spells")
