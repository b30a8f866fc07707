"""Sessions: into memory against bare SimPy, into Neo4j against an import, and their memory at scale."""

import itertools
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import simpy

import dynamics
from benchmarks.harness import Row, python, race
from benchmarks.speed.store import empty_store
from netstore.store import Store

CALLS = dynamics.Scenario.read(Path(__file__).parents[2] / "examples" / "scenarios" / "calls.toml")
EDGES = {"network": "calls", "model": "hollywood", "alpha": 0.6, "theta": 50.0}
TIES = {"network": "calls", "model": "rewiring", "continuous": True, "initial": "stationary", "dissolve": 1.0}

PEAK = """
import dynamics
process = {process!r}
status = dynamics.run({{"seed": 1, "until": 2, "store": False, "process": [process]}})
print(status.events)
"""


def scenario(process: dict, until: float = 1000.0) -> dynamics.Scenario:
    return dynamics.Scenario.of({"seed": 1, "until": until, "process": [process]})


def in_memory(given: dynamics.Scenario) -> object:
    """Run a scenario, its monitors included, and put its network together."""
    session = dynamics.prepare(given)
    session.run(given.until)
    return session.network("calls")


def bare_timeouts(events: int) -> None:
    def ticking(env: simpy.Environment) -> Iterator[simpy.Event]:
        for _ in range(events):
            yield env.timeout(1.0)

    env = simpy.Environment()
    env.process(ticking(env))
    env.run()


def memory_rows() -> Iterator[Row]:
    quiet = {"rate": 2000.0, "monitors": []}
    cases = [
        ("2M edges", {**EDGES, **quiet}, 4),
        ("2M hyperedges", {**EDGES, **quiet, "sizes": {2: 0.8, 3: 0.2}}, 4),
        ("2M edges on a bursty clock", {**EDGES, **quiet, "clock": "bursts"}, None),
        ("2M edges with estimates and the alarm", {**EDGES, "rate": 2000.0}, 4),
        ("2M tie changes among 1,000 vertices", {**TIES, "size": 1000, "form": 0.002}, 4),
    ]
    sessions = [partial(in_memory, scenario(process)) for _, process, _ in cases]
    theirs, *times = race(partial(bare_timeouts, 2_000_000), *sessions)
    for (job, _, target), ours in zip(cases, times, strict=True):
        yield Row(f"Session into memory: {job}", "SimPy, a bare timeout for each", ours, theirs, target)


def store_row(store: Store, job: str, given: dynamics.Scenario, names: Iterator[str]) -> Row:
    network = in_memory(given)

    def stream() -> None:
        name = next(names)
        processes = [spec.model_copy(update={"network": name}) for spec in given.process]
        changes = [spec.model_copy(update={"network": name}) for spec in given.change]
        dynamics.run(
            given.model_copy(update={"name": name, "process": processes, "change": changes}), store=store
        )

    ours, theirs = race(stream, lambda: store.save(next(names), network), rounds=5)
    note = f"{network.rows / ours:,.0f} a second, monitors included; medians of five"
    return Row(f"Session into Neo4j: {job}", "saving the finished network", ours, theirs, 0.8, note=note)


def store_rows() -> Iterator[Row]:
    names = (f"run-{number}" for number in itertools.count())
    with empty_store() as (store, _):
        yield store_row(store, "300k edges", scenario({**EDGES, "rate": 300.0}), names)
        yield store_row(store, "calls.toml, 100k hyperedges", CALLS, names)


def peak_row() -> Row:
    script = PEAK.format(process={**TIES, "size": 1_000_000, "form": 5e-6})
    run = python("-c", script)
    job = "Session in continuous time on 1M vertices, mean degree 5"
    return Row(job, "the limit", run.gigabytes, 2.0, 1, "GB", f"{int(run.output):,} changes")


def rows() -> Iterator[Row]:
    yield from memory_rows()
    yield peak_row()
    yield from store_rows()
