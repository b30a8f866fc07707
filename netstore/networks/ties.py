"""Graphs and histories from rows that may list a tie more than once."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.networks import columns
from netstore.networks.graph import Graph
from netstore.networks.history import History
from netstore.networks.interactions import Interactions
from netstore.networks.vertices import Vertices
from netstore.numerics import ragged


def is_simple(edges: Interactions) -> bool:
    """Whether edges have no loops and no repeats."""
    if (edges.source == edges.target).any():
        return False
    return len(ragged.distinct(ragged.pair_keys(edges.source, edges.target, edges.directed))) == edges.rows


def simple_graph(edges: Interactions) -> Graph:
    """The graph of some edges. Dropping loops and merging repeats enters the provenance."""
    attributes = columns.beside([edges.time, edges.count], edges.attributes)
    keys = ragged.pair_keys(edges.source, edges.target, edges.directed)
    proper = np.flatnonzero(edges.source != edges.target)
    rows = proper[pl.Series(keys[proper]).is_first_distinct().to_numpy()]
    provenance = edges.provenance
    if len(rows) < edges.rows:
        if columns.beside([pl.Series("key", keys)], attributes)[proper].n_unique() > len(rows):
            raise InputError(
                f"Some ties are listed more than once with different {', '.join(attributes.columns)}, and a "
                "graph holds a tie once. To keep only the ties, pass `threshold=1` without `kind`."
            )
        provenance = provenance.converted(
            "simple", loops=edges.rows - len(proper), repeats=len(proper) - len(rows)
        )
    return Graph.from_keys(
        edges.vertices,
        keys[rows],
        directed=edges.directed,
        attributes=columns.take(attributes, rows),
        provenance=provenance,
    )


def from_waves(
    vertices: Vertices,
    source: np.ndarray,
    target: np.ndarray,
    wave: pl.Series,
    attributes: pl.DataFrame,
    **fields: Any,
) -> History:
    """A history from the ties present at each wave. `fields` may give the `times` of all waves.

    An attribute that changes within some spell is kept as text, wave by wave, as in `3;2;2`.
    """
    history = History.from_waves(vertices, source, target, wave, **fields)
    if not (attributes.width and len(wave)):
        return history
    keys = ragged.pair_keys(source, target, history.directed)
    seen = pl.DataFrame({"key": keys, "at": wave.cast(history.start.dtype)}).with_row_index("row")
    spells = pl.DataFrame({
        "key": ragged.pair_keys(history.source, history.target, history.directed), "at": history.start
    }).with_row_index("spell")  # fmt: skip
    seen = seen.sort("at", "row").join_asof(spells.sort("at"), on="at", by="key", check_sortedness=False)
    grouped = attributes[seen["row"]].group_by(seen["spell"].alias("\0")).agg(pl.all()).sort("\0")
    return replace(history, attributes=pl.DataFrame([_by_wave(lists) for lists in grouped.drop("\0")]))


def _by_wave(lists: pl.Series) -> pl.Series:
    first = lists.list.first()
    if first.dtype.is_nested():
        return lists
    if (lists.list.n_unique() == 1).all():
        return first
    return lists.list.eval(pl.element().cast(pl.String).fill_null("")).list.join(";")


def from_spells(
    vertices: Vertices,
    source: np.ndarray,
    target: np.ndarray,
    start: pl.Series,
    end: pl.Series,
    attributes: pl.DataFrame,
    censored: pl.Series | None = None,
    **fields: Any,
) -> History:
    """A history, observed without a break unless `fields` say otherwise. Overlapping spells are one spell.

    A spell with no start is present from the first time, or from just before if that is when it ends.
    A `censored` spell was still present at its end, which then only shows how long observation lasted.
    """
    moments = pl.concat([start.to_frame("t"), end.to_frame("t")], how="vertical_relaxed")["t"]
    if start.has_nulls():
        first = moments.drop_nulls().sort()[:1]
        if (end.filter(start.is_null()) == first).any():
            first -= timedelta(seconds=1) if first.dtype.is_temporal() else 1
        start, moments = start.cast(first.dtype).fill_null(first[0]), pl.concat([moments, first])
    if censored is not None:
        end = end.set(censored & (end == moments.drop_nulls().sort()[-1]).fill_null(False), None)
    keys = ragged.pair_keys(source, target, fields["directed"])
    spells = pl.DataFrame({"key": keys, "start": start, "end": end}).with_row_index().sort("key", "start")
    reach = pl.col("end").cast(pl.Float64).fill_null(np.inf).cum_max().shift().over("key")
    begins = spells.select((pl.col("start").cast(pl.Float64) >= reach).fill_null(True)).to_series()
    if "times" not in fields:
        moments = moments.drop_nulls().sort()
        fields |= {"times": moments[[0, -1]] if len(moments) else moments, "continuous": True}
    if not begins.all():
        spell = begins.cum_sum().alias("spell")
        if (
            columns.beside([spell], columns.take(attributes, spells["index"].to_numpy())).n_unique()
            > begins.sum()
        ):
            row = spells["index"][(~begins).arg_true()[0]]
            ends = " and ".join(repr(vertices.names[int(side[row])]) for side in (source, target))
            raise InputError(
                f"Spells of {ends} overlap at {start[row]}, and overlapping spells with different attributes "
                "cannot be one tie. Skip those columns with `columns`, or pass `kind='edge'` to read a log."
            )
        last = pl.when(~pl.col("end").has_nulls()).then(pl.col("end").max())
        spells = spells.group_by(spell).agg(pl.col("index", "key", "start").first(), end=last).sort("index")
        keys, start, end = spells["key"].to_numpy(), spells["start"], spells["end"]
        attributes = columns.take(attributes, spells["index"].to_numpy())
    return History(vertices, *ragged.key_pairs(keys), start, end, attributes=attributes, **fields)


def from_changes(
    vertices: Vertices,
    source: np.ndarray,
    target: np.ndarray,
    time: pl.Series,
    formed: pl.Series,
    **fields: Any,
) -> History:
    """A history from ties that form and dissolve. A change that changes nothing is passed over."""
    keys = ragged.pair_keys(source, target, fields["directed"])
    changes = pl.DataFrame({"key": keys, "time": time, "formed": formed}).sort("time", maintain_order=True)
    state = pl.col("formed")
    changes = changes.filter(state != state.shift(fill_value=False).over("key"))
    spells = changes.with_columns(end=pl.col("time").shift(-1).over("key"))
    spells = spells.filter(state & pl.col("end").ne_missing(pl.col("time")))
    ends = ragged.key_pairs(spells["key"].to_numpy())
    return from_spells(vertices, *ends, spells["time"], spells["end"], pl.DataFrame(), **fields)


def undirected(history: History) -> History:
    """The history with a tie whenever there is one in either direction."""
    spells = history.source, history.target, history.start, history.end, history.attributes
    merged = from_spells(history.vertices, *spells, directed=False, times=history.times)
    return replace(
        merged, continuous=history.continuous, provenance=history.provenance.converted("undirected")
    )
