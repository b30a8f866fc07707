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
from netstore.numerics import ragged


def graph_if_simple(edges: Interactions) -> Graph | None:
    """The graph of some edges with no times or counts, or None if they have a loop or a repeat."""
    if (edges.source == edges.target).any() or len(ragged.distinct(_keys(edges))) < edges.rows:
        return None
    ends = edges.source, edges.target
    return Graph(edges.vertices, *ends, directed=edges.directed, attributes=edges.attributes)


def _keys(edges: Interactions | History) -> np.ndarray:
    return ragged.pair_keys(edges.source, edges.target, edges.directed)


def simple_graph(edges: Interactions) -> Graph:
    """The graph of some edges. Dropping loops and merging repeats enters the provenance."""
    attributes = columns.beside([edges.time, edges.count], edges.attributes)
    keys, proper = _keys(edges), np.flatnonzero(edges.source != edges.target)
    rows = proper[pl.Series(keys[proper]).is_first_distinct().to_numpy()]
    provenance = edges.provenance
    if len(rows) < edges.rows:
        if columns.beside([pl.Series("key", keys)], attributes)[proper].n_unique() > len(rows):
            raise InputError(
                f"Some ties are listed more than once with different {', '.join(attributes.columns)}, and a "
                "graph holds a tie once. To keep only the ties, pass `threshold=1` without `kind`."
            )
        loops, repeats = edges.rows - len(proper), len(proper) - len(rows)
        provenance = provenance.converted("simple", loops=loops, repeats=repeats)
    kept = {"attributes": columns.take(attributes, rows), "provenance": provenance}
    return Graph.from_keys(edges.vertices, keys[rows], directed=edges.directed, **kept)


def from_waves(edges: Interactions, wave: pl.Series, times: pl.Series | None = None) -> History:
    """A history from edges that were each seen at one wave. `times` gives all waves, if some are empty.

    An attribute that changes within some spell is kept as text, wave by wave, as in `3;2;2`.
    """
    ends = edges.source, edges.target
    history = History.from_waves(edges.vertices, *ends, wave, times=times, directed=edges.directed)
    if not (edges.attributes.width and len(wave)):
        return history
    seen = pl.DataFrame({"key": _keys(edges), "at": wave.cast(history.start.dtype)}).with_row_index("row")
    spells = pl.DataFrame({"key": _keys(history), "at": history.start}).with_row_index("spell")
    seen = seen.sort("at", "row").join_asof(spells.sort("at"), on="at", by="key", check_sortedness=False)
    grouped = edges.attributes[seen["row"]].group_by(seen["spell"].alias("\0")).agg(pl.all()).sort("\0")
    return replace(history, attributes=pl.DataFrame([_by_wave(lists) for lists in grouped.drop("\0")]))


def _by_wave(lists: pl.Series) -> pl.Series:
    """An attribute of spells, from the list of its values at each spell's waves."""
    first = lists.list.first()
    if first.dtype.is_nested():
        return lists
    if (lists.list.n_unique() == 1).all():
        return first
    return lists.list.eval(pl.element().cast(pl.String).fill_null("")).list.join(";")


def from_spells(
    edges: Interactions, start: pl.Series, end: pl.Series, censored: pl.Series | None = None, **fields: Any
) -> History:
    """A history from edges that each last for a spell. Overlapping spells of a pair become one.

    It was observed without a break, unless `fields` give its `times`. A spell with no start is present from
    the first time, or from just before if that is when it ends. A `censored` spell was still present at its
    end, which then only shows how long observation lasted.
    """
    moments = pl.concat([start.to_frame("t"), end.to_frame("t")], how="vertical_relaxed")["t"]
    if start.has_nulls():
        first = moments.drop_nulls().sort()[:1]
        if (end.filter(start.is_null()) == first).any():
            first -= timedelta(seconds=1) if first.dtype.is_temporal() else 1
        start, moments = start.cast(first.dtype).fill_null(first[0]), pl.concat([moments, first])
    if censored is not None:
        end = end.set(censored & (end == moments.drop_nulls().sort()[-1]).fill_null(False), None)
    if "times" not in fields:
        moments = moments.drop_nulls().sort()
        fields |= {"times": moments[[0, -1]] if len(moments) else moments, "continuous": True}
    keys, attributes = _keys(edges), edges.attributes
    spells = pl.DataFrame({"key": keys, "start": start, "end": end}).with_row_index().sort("key", "start")
    latest_end = pl.col("end").cast(pl.Float64).fill_null(np.inf).cum_max().shift().over("key")
    begins = spells.select((pl.col("start").cast(pl.Float64) >= latest_end).fill_null(True)).to_series()
    if not begins.all():
        spell, values = begins.cum_sum().alias("spell"), columns.take(attributes, spells["index"].to_numpy())
        if columns.beside([spell], values).n_unique() > begins.sum():
            row = spells["index"][(~begins).arg_true()[0]]
            source, target = edges.vertices.names.gather([edges.source[row], edges.target[row]])
            raise InputError(
                f"Spells of {source!r} and {target!r} overlap at {start[row]}, and overlapping spells with "
                "different attributes cannot be one tie. Skip those columns with `columns`, or pass "
                "`kind='edge'` to read a log."
            )
        last = pl.when(~pl.col("end").has_nulls()).then(pl.col("end").max())
        spells = spells.group_by(spell).agg(pl.col("index", "key", "start").first(), end=last).sort("index")
        keys, start, end = spells["key"].to_numpy(), spells["start"], spells["end"]
        attributes = columns.take(attributes, spells["index"].to_numpy())
    fields |= {"directed": edges.directed, "attributes": attributes}
    return History(edges.vertices, *ragged.key_pairs(keys), start, end, **fields)


def from_changes(edges: Interactions, time: pl.Series, formed: pl.Series, **fields: Any) -> History:
    """A history from edges that each form or dissolve a tie. A change that changes nothing is ignored."""
    changes = pl.DataFrame({"key": _keys(edges), "time": time, "formed": formed})
    state = pl.col("formed")
    differs = state != state.shift(fill_value=False).over("key")
    changes = changes.sort("time", maintain_order=True).filter(differs)
    spells = changes.with_columns(end=pl.col("time").shift(-1).over("key"))
    spells = spells.filter(state & pl.col("end").ne_missing(pl.col("time")))
    ends = ragged.key_pairs(spells["key"].to_numpy())
    edges = Interactions.from_pairs(edges.vertices, *ends, directed=edges.directed)
    return from_spells(edges, spells["time"], spells["end"], **fields)


def to_edges(network: Graph | History, **changes: Any) -> Interactions:
    """One edge for each tie or spell, with its attributes and without times."""
    fields = {"directed": network.directed, "attributes": network.attributes, **changes}
    return Interactions.from_pairs(network.vertices, network.source, network.target, **fields)


def undirected(history: History) -> History:
    """The history with a tie whenever there is one in either direction."""
    edges, provenance = to_edges(history, directed=False), history.provenance.converted("undirected")
    observed: dict[str, Any] = {"times": history.times, "continuous": history.continuous}
    return from_spells(edges, history.start, history.end, provenance=provenance, **observed)
