"""Saving and loading, against the usual Cypher recipes on the same server and with the same indexes."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count

import neo4j
import numpy as np
import polars as pl

from benchmarks.harness import Row, race, seconds
from benchmarks.logs import hubs, scattered, timed
from netstore.models import Hollywood
from netstore.networks import Interactions
from netstore.store import PrivateServer, Store

USUAL_SAVE = {
    "edge": """UNWIND $rows AS row
        MERGE (a:Vertex {network: $network, name: row.source})
        MERGE (b:Vertex {network: $network, name: row.target})
        CREATE (a)-[:EDGE {network: $network, number: row.number,
            time: datetime({epochMillis: row.time})}]->(b)""",
    "hyperedge": """UNWIND $rows AS row
        CREATE (i:Interaction {network: $network, number: row.number,
            time: datetime({epochMillis: row.time})})
        WITH i, row UNWIND range(0, size(row.members) - 1) AS position
        MERGE (v:Vertex {network: $network, name: row.members[position]})
        CREATE (i)-[:MEMBER {position: position}]->(v)""",
}
USUAL_LOAD = {
    "edge": """MATCH (a)-[e:EDGE {network: $network}]->(b) WHERE e.number >= 0
        RETURN e.number, a.name, b.name, e.time.epochMillis""",
    "hyperedge": """MATCH (i:Interaction {network: $network}) WHERE i.number >= 0
        RETURN i.number, [(i)-[m:MEMBER]->(v) | [m.position, v.name]], i.time.epochMillis""",
}


@contextmanager
def empty_store() -> Iterator[tuple[Store, neo4j.Driver]]:
    """A new private server that has just started, and a bare driver for it."""
    with tempfile.TemporaryDirectory() as home:
        server = PrivateServer(home)
        status = server.start()
        try:
            driver = neo4j.GraphDatabase.driver(server.uri, auth=(status.user, server.password))
            with Store(home=home) as store, driver:
                yield store, driver
        finally:
            server.stop()


def usual_save(driver: neo4j.Driver, name: str, network: Interactions) -> None:
    frame = network.to_frame().with_row_index("number").with_columns(pl.col("time").dt.epoch("ms"))
    with driver.session(database="neo4j") as session:
        for batch in frame.iter_slices(10_000):
            session.run(USUAL_SAVE[network.kind], rows=batch.to_dicts(), network=name).consume()


def usual_load(driver: neo4j.Driver, name: str, kind: str) -> list[tuple]:
    with driver.session(database="neo4j") as session:
        return [tuple(record) for record in session.run(USUAL_LOAD[kind], network=name)]


def saves(store: Store, driver: neo4j.Driver, name: str, usual: str, network: Interactions) -> list[float]:
    """Each side's median of three, in turns. One save can be a third slower than the next."""
    ours, theirs = count(), count()
    return race(
        lambda: store.save(f"{name}{next(ours)}", network),
        lambda: usual_save(driver, f"{usual}{next(theirs)}", network),
        warm=False,
    )


def rows() -> Iterator[Row]:
    edges = hubs(1_000_000)
    triples = timed(Hollywood(alpha=0.6, theta=50, sizes={3: 1.0}).simulate(300_000, seed=2))
    jobs = [
        ("1M edges", edges, 2, 15),
        ("300,000 hyperedges of three", triples, 2, 6),
        ("300,000 edges on more vertices than edges", scattered(300_000), 2, 9),
    ]
    with empty_store() as (store, driver):
        first = seconds(partial(store.save, "first", edges))
        for job, (label, network, save_target, load_target) in enumerate(jobs):
            # Every row holds its network's name, so both sides get names of one length.
            name, usual = f"ours{job}", f"them{job}"
            # Java needs this many rows to compile the code, or whichever side goes first pays for it.
            small = network.take(np.arange(80_000)).without_isolates()
            store.save(f"{name}w", small)
            usual_save(driver, f"{usual}w", small)
            ours, theirs = saves(store, driver, name, usual, network)
            against = "UNWIND of maps, MERGE, CREATE"
            yield Row(f"Save {label}", against, ours, theirs, save_target, note=rate(network, ours))
            if network is edges:
                yield Row("Save 1M edges, first import on a new server", f"{against}, warm", first, theirs, 1)
            (ours,) = race(partial(store.load, f"{name}0"))
            usual_load(driver, f"{name}w", network.kind)
            theirs = seconds(partial(usual_load, driver, f"{name}0", network.kind))
            yield Row(
                f"Load {label}", "one record a row", ours, theirs, load_target, note=rate(network, ours)
            )


def rate(network: Interactions, cost: float) -> str:
    return f"{network.rows / cost:,.0f} rows a second, names included"
