"""Counts and sums for each vertex, pair or distinct interaction, which can be merged across blocks."""

from functools import partial

import numpy as np
import polars as pl

from netstore.networks import Interactions, Vertices
from netstore.networks.hashing import tie_hashes
from netstore.numerics import ragged
from netstore.scans import Log, Scan, grouped, summarise
from netstore.stats.exploring.views import Pairs

_SUMS = grouped(["number"], pl.exclude("number").sum())


def end_counts(log: Log, end: str) -> np.ndarray:
    """For each vertex, the number of interactions of which it is the "source", or else the "target"."""
    if isinstance(log, Scan) and (counts := log.shortcut(end)) is not None:
        return counts
    found = _by_vertex(log, partial(_ends, end))
    return np.bincount(found["number"], found["interactions"], len(log.vertices)).astype(np.int64)


def vertex_sums(log: Log, attribute: str, sent: bool) -> pl.DataFrame:
    """Each vertex's `number`, and an attribute's `sum` over the `interactions` that it sent or got."""
    return _by_vertex(log, partial(_incident_sums, attribute, sent))


def _by_vertex(log: Log, tally: partial[pl.DataFrame]) -> pl.DataFrame:
    """Tally a log by vertex `number`, adding up the blocks of a scan."""
    if not isinstance(log, Scan):
        return tally(log)
    merged = log.summarise(partial(_named, tally), {"sums": _SUMS})["sums"]
    return merged.with_columns(number=log.vertices.numbers(merged["number"]))


def _named(tally: partial[pl.DataFrame], log: Interactions, block: int) -> dict[str, pl.DataFrame]:
    """A block's tallies with names for numbers, since each block numbers its vertices afresh."""
    found = tally(log)
    return {"sums": found.with_columns(number=log.vertices.names.gather(found["number"]))}


def _ends(end: str, log: Interactions) -> pl.DataFrame:
    ends = log.source if end == "source" else log.target
    counts = np.bincount(ends, None if log.count is None else log.weights).astype(np.int64)
    return pl.DataFrame({"interactions": counts}).with_row_index("number").filter(pl.col("interactions") > 0)


def _incident_sums(attribute: str, sent: bool, log: Interactions) -> pl.DataFrame:
    """Sums over the rows of each distinct sender or recipient. Undirected and two-mode rows go to all."""
    chosen = np.full(len(log.members), not sent or log.kind == "path")
    if sent and log.kind == "path":
        chosen[log.offsets[1:] - 1] = False
    elif sent or (log.directed and not log.modes):
        chosen[log.offsets[:-1]] = sent
    keys = ragged.pair_keys(log.member_rows, log.members, True)[chosen]
    rows, owners = ragged.key_pairs(ragged.distinct(keys))
    counts, sums = (np.bincount(owners, each[rows]) for each in _weighted(log, attribute))
    table = pl.DataFrame({"sum": sums, "interactions": counts.astype(np.int64)}).with_row_index("number")
    return table.filter(pl.col("interactions") > 0)


def _weighted(log: Interactions, attribute: str) -> tuple[np.ndarray, np.ndarray]:
    """For each row, its interactions that have a value of the attribute, and their sum."""
    blank = pl.Series(dtype=pl.Float64).clear(log.rows)
    values = log.attributes.get_column(attribute, default=blank).cast(pl.Float64).to_numpy()
    known = ~np.isnan(values)
    return log.weights * known, np.where(known, log.weights * values, 0)


def tie_sums(log: Log, attribute: str) -> pl.DataFrame:
    """Each distinct interaction's hash as its `number`, its `interactions`, and any attribute's `sum`."""
    return summarise(log, partial(_tie_sums, attribute), {"sums": _SUMS})["sums"]


def _tie_sums(attribute: str, log: Interactions, block: int) -> dict[str, pl.DataFrame]:
    table = {"number": tie_hashes(log), "interactions": log.weights}
    if attribute:
        table["interactions"], table["sum"] = _weighted(log, attribute)
    return {"sums": _SUMS([pl.DataFrame(table)])}


def tie_members(log: Log, hashes: pl.Series) -> pl.DataFrame:
    """For each of some ties' hashes, as `number`: the names of its `members`, and the same as one text."""
    merge = grouped(["number"], pl.first("vertex", "members"))
    return summarise(log, partial(_tie_members, hashes), {"members": merge})["members"]


def _tie_members(wanted: pl.Series, log: Interactions, block: int) -> dict[str, pl.DataFrame]:
    hashes = pl.DataFrame({"number": tie_hashes(log)}).with_row_index("row")
    examples = hashes.filter(pl.col("number").is_in(wanted.implode())).unique("number")
    positions, offsets = ragged.spans(log.offsets, examples["row"].to_numpy())
    flat = {"number": np.repeat(examples["number"].to_numpy(), np.diff(offsets))}
    names = pl.DataFrame(flat | {"members": log.vertices.names.gather(log.members[positions])})
    members = pl.col("members")
    if not log.directed:  # An undirected path is read from its end that comes first by name.
        forward = pl.when(members.list.first() <= members.list.last()).then(members)
        members = forward.otherwise(members.list.reverse()) if log.kind == "path" else members.list.sort()
    between = " → " if log.directed and log.kind != "hyperedge" else ", "
    lists = names.group_by("number").agg("members")
    return {"members": lists.select("number", members.list.join(between).alias("vertex"), members)}


def pair_counts(log: Log, directed: bool = True) -> Pairs:
    """The pairs of a log's projection, as `Pairs.of` gives them."""
    if not isinstance(log, Scan):
        return Pairs.of(log, directed)
    merges = {"pairs": grouped(["key"], pl.sum("count"))}
    keys, counts = log.summarise(partial(_pairs, log.vertices, directed), merges)["pairs"].sort("key")
    return Pairs(*ragged.key_pairs(keys.to_numpy()), counts.to_numpy())


def _pairs(vertices: Vertices, directed: bool, log: Interactions, block: int) -> dict[str, pl.DataFrame]:
    pairs, numbers = Pairs.of(log, directed), vertices.numbers(log.vertices.names)
    keys = ragged.pair_keys(numbers[pairs.source], numbers[pairs.target], directed and log.directed)
    return {"pairs": pl.DataFrame({"key": keys, "count": pairs.count})}
