"""Other libraries' objects, both ways."""

import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import netstore
from netstore import formats
from netstore.core.errors import InputError
from netstore.networks import Interactions

LOG = {
    "source": ["a", "a", "b"],
    "target": ["b", "b", "b"],
    "time": [datetime(2024, 3, day, tzinfo=UTC) for day in (1, 2, 3)],
    "count": [1, 2, 4],
    "rank": [1, None, 3],
}
PEOPLE = pl.DataFrame({"id": ["a", "b", "c"], "age": [30, None, 50]})


@pytest.mark.parametrize(
    "convert", [formats.to_polars, formats.to_pandas, formats.to_networkx, formats.to_igraph]
)
def test_there_and_back(convert):
    whole = convert in (formats.to_networkx, formats.to_igraph)
    log = netstore.read(LOG, vertices=PEOPLE)
    for network in (log, netstore.threshold(log), netstore.bin_waves(log, 86_400)):
        told = {} if whole else {"vertices": network.vertices.to_frame(), "kind": network.kind}
        back = netstore.read(convert(network), **told)
        if network.kind == "history":
            back = replace(back, times=network.times, continuous=False)
        assert back == network


def test_pandas_types():
    frame = pd.DataFrame(
        {
            "from": [100000.0, 2.0],
            "to": pd.Categorical(["x", "y"]),
            "when": pd.to_datetime(["2024-03-01 10:00", "2024-03-01 11:00"]).tz_localize("Europe/Paris"),
            "mixed": [1, "a"],
        }
    )
    first = netstore.read(frame.set_index("when")).to_frame().row(0)
    assert first == ("100000", "x", datetime(2024, 3, 1, 9, tzinfo=UTC), "1")
    assert netstore.read(pd.DataFrame([[1, 2]])).size == 1
    with pytest.raises(InputError, match=r"Row 2 .* no source"):
        netstore.read(frame.assign(**{"from": [1.0, np.nan]}))


def test_networkx_degrees_and_attributes():
    karate = nx.karate_club_graph()
    graph = netstore.read(karate)
    assert graph.degrees.tolist() == [degree for _, degree in karate.degree]
    assert nx.utils.edges_equal(
        formats.to_networkx(graph).edges(data=True), nx.relabel_nodes(karate, str).edges(data=True)
    )
    assert graph.vertices.attribute("club")[0] == "Mr. Hi"
    assert netstore.read(karate, columns="count=weight").size == karate.size("weight")
    assert (formats.to_scipy(graph) != nx.to_scipy_sparse_array(karate)).nnz == 0


@pytest.mark.parametrize("directed", [False, True])
def test_xgi(directed):
    groups = Interactions.from_lists([["a", "b", "c"], ["c", "a"]], directed=directed, time=[1, 2])
    back = netstore.read(formats.to_xgi(groups))
    assert [set(row) for row in back.to_frame()["members"]] == [{"a", "b", "c"}, {"a", "c"}]
    assert (back.directed, back.time.to_list()) == (directed, [1, 2])
    assert not directed or back.vertices.names.gather(back.source).to_list() == ["a", "c"]


def test_what_a_library_cannot_hold_is_refused():
    repeats = Interactions.from_lists([["a", "a", "b"]], directed=False)
    for convert, advice in (
        (formats.to_networkx, "project"),
        (formats.to_igraph, "project"),
        (formats.to_xgi, "as_sets"),
    ):
        with pytest.raises(InputError, match=advice):
            convert(repeats)
    assert formats.to_xgi(repeats, as_sets=True).edges.members() == [{"a", "b"}]


def test_matrices():
    log = netstore.read(LOG)
    assert formats.to_scipy(log).toarray().tolist() == [[0, 3], [0, 4]]
    assert netstore.read(formats.to_scipy(log), columns="count=weight").degrees.tolist() == [3, 11]
    incidence = sparse.csr_array([[1, 0], [1, 1], [0, 0]])
    assert (formats.to_scipy(netstore.read(incidence, kind="hyperedge")) != incidence).nnz == 0
    with pytest.raises(InputError, match="kind='hyperedge'"):
        netstore.read(incidence)


def test_no_other_library_is_imported_to_read_a_table(tmp_path):
    (tmp_path / "edges.csv").write_text("a,b\n")
    script = "import sys, netstore; netstore.read(sys.argv[1]); netstore.read([(1, 2)]); print(*sys.modules)"
    loaded = subprocess.check_output(
        [sys.executable, "-c", script, tmp_path / "edges.csv"], text=True
    ).split()
    assert not {"pandas", "networkx", "igraph", "xgi", "scipy"} & set(loaded)


@pytest.mark.parametrize("library", ["polars", "pandas", "networkx", "igraph", "xgi", "scipy"])
def test_only_a_network_is_converted(library):
    with pytest.raises(InputError, match=r"netstore\.read"):
        getattr(formats, f"to_{library}")("mail.csv")
