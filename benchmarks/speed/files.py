"""From a file to degrees, against the fastest peers, and each text format against the library beneath it."""

import json
import mailbox
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import netstore
from benchmarks.harness import Row, race
from netstore.models import Hollywood

ROWS = 1_000_000
SMALL = 20_000


def _names(rng: np.random.Generator, size: int, vertices: int) -> pl.Series:
    """Text ids with heavy-tailed degrees."""
    ranks = (vertices * rng.random(size) ** 3).astype(np.int64)
    return "user" + pl.Series(rng.permutation(vertices)[ranks]).cast(pl.String)


def _edges(rng: np.random.Generator, size: int) -> pl.DataFrame:
    return pl.DataFrame({end: _names(rng, size, size // 5) for end in ("source", "target")})


def _peers(folder: Path, rng: np.random.Generator) -> Iterator[Row]:
    import igraph
    import xgi

    edges, groups = folder / "edges.txt", folder / "groups.txt"
    _edges(rng, ROWS).write_csv(edges, separator=" ", include_header=False)
    ours, theirs, bare = race(
        lambda: Hollywood.fit(netstore.read(edges)),
        lambda: igraph.Graph.Read_Ncol(str(edges), weights=False).degree(),
        lambda: pl.concat(
            pl.read_csv(edges, separator=" ", has_header=False, new_columns=["a", "b"])
        ).value_counts(),
    )
    yield Row("1M edges with text ids, file to degrees and a Hollywood fit", "igraph", ours, theirs, 3)
    yield Row("The same file", "bare Polars, counts only", ours, bare, None)

    row = np.repeat(np.arange(ROWS), rng.integers(2, 6, ROWS))
    lists = pl.DataFrame({"row": row, "name": _names(rng, len(row), ROWS // 5)}).group_by("row").agg("name")
    groups.write_text(lists["name"].list.join(" ").str.join("\n").item())
    (ours,) = race(lambda: netstore.read(groups, kind="hyperedge").degrees)
    (theirs,) = race(lambda: xgi.read_edgelist(groups).nodes.degree.asnumpy(), rounds=1, warm=False)
    yield Row("1M hyperedges, file to degrees", "XGI", ours, theirs, 10)


def _libraries(folder: Path, rng: np.random.Generator) -> Iterator[Row]:
    import fastexcel
    import networkx as nx
    import xlsxwriter
    from scipy import io, sparse

    def row(job: str, against: str, name: str, library: Callable[[Path], object], **options: object) -> Row:
        path = folder / name
        ours, theirs = race(lambda: netstore.read(path, **options), lambda: library(path))
        return Row(job, against, ours, theirs, 1 / 3)

    log = _edges(rng, ROWS // 2).with_columns(
        time=pl.Series(np.sort(rng.integers(1.6e9, 1.7e9, ROWS // 2)) * 1000).cast(pl.Datetime("ms"))
    )
    log.write_csv(folder / "log.csv")
    yield row(
        "Read a timed CSV log", "polars.read_csv", "log.csv", lambda p: pl.read_csv(p, try_parse_dates=True)
    )
    log.write_csv(folder / "local.csv", datetime_format="%d/%m/%Y %H:%M")
    yield row(
        "Read it with day-first dates",
        "polars.read_csv",
        "local.csv",
        lambda p: pl.read_csv(p).with_columns(pl.col("time").str.to_datetime("%d/%m/%Y %H:%M")),
    )
    log.write_ndjson(folder / "log.jsonl")
    yield row(
        "Read JSON lines", "polars.read_ndjson", "log.jsonl",
        lambda p: pl.read_ndjson(p).with_columns(pl.col("time").str.to_datetime()),
    )  # fmt: skip

    small = _edges(rng, SMALL)
    with xlsxwriter.Workbook(folder / "log.xlsx") as book:
        small.write_excel(book)
    yield row(
        "Read a workbook",
        "fastexcel",
        "log.xlsx",
        lambda p: fastexcel.read_excel(p).load_sheet(0).to_polars(),
    )
    incidences = (
        _edges(rng, 5 * SMALL).select(edge=pl.int_range(pl.len()) // 3, node="target", weight=0.5).to_dicts()
    )
    (folder / "x.hif").write_text(json.dumps({"incidences": incidences}))
    yield row("Read HIF", "json.loads", "x.hif", lambda p: json.loads(p.read_bytes()))

    graph = nx.Graph(small.rows())
    for suffix, format in (("graphml", "graphml"), ("gexf", "gexf"), ("gml", "gml"), ("net", "pajek")):
        getattr(nx, f"write_{format}")(graph, folder / f"x.{suffix}")
        yield row(f"Read {format}", f"networkx.read_{format}", f"x.{suffix}", getattr(nx, f"read_{format}"))
    ends = rng.integers(0, ROWS // 5, (2, ROWS))
    io.mmwrite(folder / "x.mtx", sparse.coo_array((rng.random(ROWS), ends), (ROWS // 5,) * 2).tocsr())
    yield row("Read Matrix Market", "scipy.io.mmread", "x.mtx", io.mmread)

    message = (
        "From x Fri Mar  1 09:30:00 2024\nFrom: {}@x.org\nTo: {}@x.org\nDate: 1 Mar 2024 09:30 +0000\n\n"
    )
    (folder / "x.mbox").write_text("".join(message.format(*ends) for ends in small.head(3000).rows()))
    yield row("Read a mailbox", "mailbox.mbox", "x.mbox", lambda p: list(mailbox.mbox(p)))


def _selecting(rng: np.random.Generator) -> Iterator[Row]:
    frame = _edges(rng, ROWS).with_columns(time=pl.int_range(ROWS), rating=pl.int_range(ROWS) % 7 - 3)
    log = netstore.read(frame)
    ours, theirs = race(lambda: log.filter("rating < 0"), lambda: frame.filter(pl.col("rating") < 0))
    yield Row("Filter 1M timed edges by an attribute", "polars.DataFrame.filter", ours, theirs, None)


def _writing(folder: Path, rng: np.random.Generator) -> Iterator[Row]:
    frame = _edges(rng, ROWS).with_columns(time=pl.int_range(ROWS))
    log = netstore.read(frame)
    for suffix, library in (("csv", "csv"), ("jsonl", "ndjson"), ("parquet", "parquet")):
        ours, theirs = race(
            partial(netstore.write, log, folder / f"ours.{suffix}"),
            partial(getattr(frame, f"write_{library}"), folder / f"theirs.{suffix}"),
        )
        yield Row(f"Write 1M timed edges as {suffix}", f"polars.write_{library}", ours, theirs, None)


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(1)
    with tempfile.TemporaryDirectory() as folder:
        yield from _peers(Path(folder), rng)
        yield from _libraries(Path(folder), rng)
        yield from _selecting(rng)
        yield from _writing(Path(folder), rng)
