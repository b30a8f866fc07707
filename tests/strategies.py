"""Hypothesis strategies for the three values, with awkward names and every kind of time."""

from datetime import UTC, datetime

import numpy as np
import polars as pl
from hypothesis import strategies as st

from netstore.networks import Graph, History, Interactions, Vertices
from netstore.networks.columns import INSTANT
from netstore.numerics.ragged import offsets_of

AWKWARD = [
    "007",
    "7",
    "NA",
    "null",
    "a b",
    " a",
    "a,b",
    "a;b",
    "#x",
    "=1+1",
    "'q",
    'x"y',
    "é中🙂",
    "a\nb",
    "`$x}",
]
names = st.sampled_from(AWKWARD) | st.text(
    st.characters(exclude_categories=["Cs", "Cc"]), min_size=1, max_size=6
)

instants = st.datetimes(datetime(1900, 1, 1), datetime(2200, 1, 1)).map(lambda t: t.replace(tzinfo=UTC))
TIMES = {
    pl.Int64: st.integers(-(2**62), 2**62),
    pl.Float64: st.floats(-1e15, 1e15, allow_subnormal=False),
    INSTANT: instants,
}
VALUES = {**TIMES, pl.String: names, pl.Boolean: st.booleans()}


def column(draw, values, rows, dtype):
    return pl.Series(draw(st.lists(values, min_size=rows, max_size=rows)), dtype=dtype)


@st.composite
def attributes(draw, rows):
    labels = draw(
        st.lists(st.sampled_from(["name", "number", "time", "source", "x", "a `b`"]), unique=True, max_size=2)
    )
    types = [draw(st.sampled_from(list(VALUES))) for _ in labels]
    return pl.DataFrame(
        {k: column(draw, st.none() | VALUES[t], rows, t) for k, t in zip(labels, types, strict=True)}
    )


@st.composite
def vertices(draw, least=1):
    labels = draw(st.lists(names, unique=True, min_size=least, max_size=7))
    return Vertices(pl.Series(labels), draw(attributes(len(labels))))


@st.composite
def interactions(draw, kinds=("edge", "hyperedge", "path"), least=0):
    table, kind = draw(vertices()), draw(st.sampled_from(kinds))
    sizes = draw(st.lists(st.just(2) if kind == "edge" else st.integers(1, 4), min_size=least, max_size=10))
    rows, time_type = len(sizes), draw(st.sampled_from([None, *TIMES]))
    return Interactions(
        table,
        column(draw, st.integers(0, len(table) - 1), sum(sizes), pl.Int32).to_numpy(),
        offsets_of(np.array(sizes, np.int64)),
        kind=kind,
        directed=draw(st.booleans()),
        ordered=draw(st.booleans()),
        time=None if time_type is None else column(draw, TIMES[time_type], rows, time_type),
        count=column(draw, st.integers(1, 1000), rows, pl.Int64) if draw(st.booleans()) else None,
        attributes=draw(attributes(rows)),
    )


def ties(draw, size, directed):
    pairs = [(i, j) for i in range(size) for j in range(size) if (i != j if directed else i < j)]
    return np.array(draw(st.lists(st.sampled_from(pairs), unique=True)), np.int32).reshape(-1, 2).T


@st.composite
def graphs(draw):
    table, directed = draw(vertices(least=2)), draw(st.booleans())
    source, target = ties(draw, len(table), directed)
    return Graph(table, source, target, directed=directed, attributes=draw(attributes(len(source))))


@st.composite
def histories(draw):
    table, directed, time_type = (
        draw(vertices(least=2)),
        draw(st.booleans()),
        draw(st.sampled_from(list(TIMES))),
    )
    times = sorted(draw(st.lists(TIMES[time_type], unique=True, min_size=1, max_size=4)))
    waves = [Graph(table, *ties(draw, len(table), directed), directed=directed) for _ in times]
    return History.from_graphs(waves, pl.Series(times, dtype=time_type), continuous=draw(st.booleans()))


networks = interactions() | graphs() | histories()
