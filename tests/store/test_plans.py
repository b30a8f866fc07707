"""A scan where a seek belongs gives the right answer, but makes an import many times slower."""

import polars as pl
import pytest

from netstore.networks import History, Interactions, Vertices
from netstore.networks.rows import Rows
from netstore.store.io import statements


def operators(plan):
    return [plan["operatorType"], *(name for child in plan.get("children", []) for name in operators(child))]


@pytest.mark.parametrize(
    "network",
    [
        Interactions.from_lists(["ab"]),
        Interactions.from_lists(["abc"]),
        History(Vertices.numbered(2), [0], [1], [0], [None], times=[0]),
    ],
)
def test_writes_and_reads_seek(store, network_name, network):
    store.save(network_name, network)
    stored = store.open(network_name)
    stored.load()
    batches = statements.row_batches(stored.header, Rows.of(network), 0)
    if isinstance(network, History):
        batches += statements.closing_batches(stored.header, pl.DataFrame({"number": [0], "end": [1]}))
    with store._connection.session() as session:
        for cypher in [*stored.queries, *(batch.statement().cypher for batch in batches)]:
            names = " ".join(operators(session.run(f"EXPLAIN {cypher}").consume().plan))
            assert "IndexSeek" in names
            assert "Scan" not in names
