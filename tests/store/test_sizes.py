"""Whatever is saved loads again, however long or wide its rows are and however little the server allows."""

import numpy as np
import polars as pl
import pytest

from netstore import Interactions, Store, StoreError
from netstore.networks import Vertices
from netstore.store import PrivateServer
from netstore.store.server import launch


def edges(rows, **fields):
    return Interactions.from_pairs(
        Vertices.numbered(50), *np.random.default_rng(1).integers(0, 50, (2, rows)), **fields
    )


@pytest.fixture(scope="module")
def limited(tmp_path_factory):
    """A store whose server allows a transaction 4 MB."""
    server = PrivateServer(tmp_path_factory.mktemp("limited"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(launch._SETTINGS, "db.memory.transaction.max", "4m")
        server.start()
    with Store(home=server.home) as store:
        yield store
    server.stop()


def test_long_texts_among_short_ones_pass_a_small_memory_limit(limited):
    text = pl.DataFrame({"text": ["short"] * 2000 + [None] + [f"{row}é" * 4000 for row in range(600)]})
    network = edges(text.height, attributes=text, time=np.arange(text.height))
    limited.save("texts", network)
    assert limited.load("texts") == network
    limited.drop("texts")
    assert limited.query("MATCH (n {network: 'texts'}) RETURN count(n)").item() == 0


def test_a_row_that_no_transaction_can_hold_is_refused_whole(limited):
    with pytest.raises(StoreError, match="One row or vertex of 'huge' needs more memory"):
        limited.save("huge", Interactions.from_lists([range(12_000)]))
    assert "huge" not in limited


@pytest.mark.parametrize("rows", [["ab", "bc"], ["abc", "cd"]])
def test_the_statement_that_reads_wide_rows_does_not_grow_with_them(store, network_name, rows):
    wide = pl.DataFrame({f"a{k}": [[k, None], [None, "x"], [0.5, 1.5]][k % 3] for k in range(300)})
    network = Interactions.from_lists(rows, attributes=wide)
    store.save(network_name, network)
    stored = store.open(network_name)
    assert stored.load() == network
    assert max(map(len, stored.queries)) < 1000
