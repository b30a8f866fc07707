from datetime import UTC, date, datetime
from pathlib import Path

import polars as pl

import netstore
from netstore.networks import Graph, History, Interactions, Provenance, Vertices

PEOPLE = Vertices(
    pl.Series(["ann", "bo", "cy"]),
    pl.DataFrame({"name": ["Ann", None, "Cy"], "born": [date(1960, 2, 1), None, None]}),
)
NETWORKS = {
    "format 1 edges": Interactions.from_pairs(
        PEOPLE,
        [0, 1],
        [1, 1],
        time=[datetime(1969, 7, 20, 20, 17, 40, 5, UTC), datetime(2024, 1, 1, tzinfo=UTC)],
        count=[2, 1],
        attributes=pl.DataFrame({"tags": [["a"], ["b", None]]}),
        member_attributes=pl.DataFrame({"role": ["from", "to", "from", "cc"]}),
        provenance=Provenance("sample", "edges", {"size": 3}, 7, Provenance("file", "mail.csv")),
    ),
    "format 1 paths": Interactions.from_lists(
        ["aba", "b"], kind="path", member_attributes=pl.DataFrame({"position": [0.5, 1.5, None, 2.0]})
    ),
    "format 1 graph": Graph(Vertices.numbered(3), [0], [2]),
    "format 1 history": History(Vertices.numbered(2), [0, 0], [1, 1], [0, 2], [1, None], times=[0, 1, 2]),
}


def test_a_store_of_format_1_opens_unchanged_and_is_migrated_by_the_first_write(private, raw):
    raw("MATCH (n:Netstore) DELETE n")
    raw("DROP INDEX netstore_entry_number IF EXISTS")
    raw(Path(__file__).with_name("format_1.cypher").read_text())
    for name, network in NETWORKS.items():
        assert private.load(name) == network
        assert private.describe(name) == netstore.describe(network, name)
    assert raw("MATCH (n:Netstore) RETURN n.format") == [[1]]

    name, history = "format 1 history", NETWORKS["format 1 history"]
    private.append(name, History(Vertices.numbered(2), [0], [1], [4], [None], times=[3, 4]))
    assert raw("MATCH (n:Netstore) RETURN n.format") == [[2]]
    whole = History(Vertices.numbered(2), [0] * 3, [1] * 3, [0, 2, 4], [1, 3, None], times=range(5))
    assert private.load(name) == whole
    private.undo(name)
    assert private.load(name) == history
    for name in NETWORKS:
        private.drop(name)
