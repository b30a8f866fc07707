"""The summaries that the first pass over a log collects, and how each is merged."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.networks import Interactions, concat
from netstore.networks.hashing import tie_hashes
from netstore.networks.vertices import MODE, Vertices
from netstore.numerics.ragged import distinct
from netstore.scans.merging import Merge, stacked

#: The size of the k-minimum-values sketch that counts distinct ties, to about 0.2%.
TIE_HASHES = 300_000
#: The number of quantiles of time that are taken from each block, and the most that the whole log keeps.
_BLOCK_QUANTILES, _QUANTILES = 1024, 2**18


def overview(log: Interactions, block: int, ties: bool = False) -> dict[str, Any]:
    """One block's summaries.

    Returns:
        `example`: one row, which shows the kind of log and the types of its columns.
        `vertices`: each vertex's name, its degree, and then its attributes.
        `totals`: the rows, interactions and members, and the first and last times.
        `blocks`: the same, with a row for each block.
        `size_counts`, `has_loops`: as in `Interactions`.
        `quantiles`: some times, and the rows and the interactions that each stands for.
        `skipped`: the number of lines of text that were not rows, by reason.
        `tie_hashes`: if `ties` is true, the smallest of them.
    """
    totals = pl.DataFrame({"rows": log.rows, "size": log.size, "members": len(log.members)})
    found: dict[str, Any] = {}
    if log.time is not None:
        # A slice would keep the whole column in memory.
        totals = totals.with_columns(first=log.time.gather([0]), last=log.time.gather([-1]))
        found["quantiles"] = _thinned(log.time, np.ones(log.rows, np.int64), log.weights, _BLOCK_QUANTILES)
    if ties:
        found["tie_hashes"] = _smallest([pl.Series(tie_hashes(log))])
    reading = next((step.reading for step in log.provenance.steps() if step.reading), {})
    return found | {
        "example": _first_row(log),
        "vertices": vertex_frame(log.vertices, log.degrees),
        "totals": totals,
        "blocks": totals.with_columns(block=block),
        "size_counts": log.size_counts,
        "has_loops": log.has_loops,
        "skipped": Counter(reading.get("skipped", {})),
    }


def vertex_frame(vertices: Vertices, degrees: np.ndarray) -> pl.DataFrame:
    """Names, degrees and attributes. The attributes' names gain a prefix, so that none is taken."""
    attributes = [column.alias(f"+{column.name}") for column in vertices.attributes]
    return pl.DataFrame([vertices.names, pl.Series("degree", degrees), *attributes])


def vertex_table(frame: pl.DataFrame) -> Vertices:
    """The inverse of `vertex_frame`, without the degrees."""
    attributes = [column.alias(column.name[1:]) for column in frame.drop("vertex", "degree")]
    return Vertices.unchecked(frame["vertex"], pl.DataFrame(attributes))


def _first_row(log: Interactions) -> Interactions:
    """The first row and its vertices, with a value for each attribute that any row has one for."""
    row = log.take([0])
    numbers, members = np.unique(row.members, return_inverse=True)
    values = log.attributes.select(pl.all().first(ignore_nulls=True))  # A blank would show no type.
    return replace(row, vertices=row.vertices.take(numbers), members=members, attributes=values)


def _merge_examples(examples: list[Interactions]) -> Interactions:
    """One row with the columns of them all. Blocks must agree on whether names begin with their mode."""

    def prefixed(log: Interactions) -> bool:
        return bool(log.modes) and log.vertices.names[0].startswith(f"{log.vertices.attributes[MODE][0]} ")

    if len(set(map(prefixed, examples))) > 1 and all(each.modes for each in examples):
        raise InputError(
            "The two modes share ids, or have numbers for ids, in only part of the log, so one vertex would "
            "get two names. Give each mode's ids a prefix of their own."
        )
    return replace(_first_row(concat(examples)), provenance=examples[0].provenance)


def _merge_vertices(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """Vertices keep the order of their first appearance, and the last value of each attribute."""
    frame = stacked(frames)
    listed = vertex_table(frame)
    vertices, numbers = Vertices.merged(listed.names, listed.attributes)
    return vertex_frame(vertices, np.bincount(numbers, frame["degree"].to_numpy()).astype(np.int64))


def _merge_totals(frames: list[pl.DataFrame]) -> pl.DataFrame:
    times = pl.col("^first$").min(), pl.col("^last$").max()  # As patterns, they match nothing if untimed.
    return stacked(frames).select(pl.sum("rows", "size", "members"), *times)


def _thinned(times: pl.Series, rows: np.ndarray, sizes: np.ndarray, most: int) -> pl.DataFrame:
    """Sorted times in at most `most` runs: the middle time of each, its rows and its interactions."""
    starts = np.arange(0, len(times), -(-len(times) // most))
    middles = (starts + np.append(starts[1:], len(times))) // 2
    rows, sizes = np.add.reduceat(rows, starts), np.add.reduceat(sizes, starts)
    return pl.DataFrame({"time": times.gather(middles), "rows": rows, "size": sizes})


def _merge_quantiles(frames: list[pl.DataFrame]) -> pl.DataFrame:
    times, rows, sizes = stacked(frames).sort("time", maintain_order=True)
    return _thinned(times, rows.to_numpy(), sizes.to_numpy(), _QUANTILES)


def _smallest(hashes: list[pl.Series]) -> pl.Series:
    return pl.Series(distinct(pl.concat(hashes).to_numpy())[:TIE_HASHES].copy())


def _add_counts(arrays: list[np.ndarray]) -> np.ndarray:
    width = max(map(len, arrays))
    return np.sum([np.pad(each, (0, width - len(each))) for each in arrays], axis=0)


def _add_counters(counters: list[Counter]) -> Counter:
    return sum(counters, Counter())


MERGES: dict[str, Merge] = {
    "example": _merge_examples,
    "vertices": _merge_vertices,
    "totals": _merge_totals,
    "blocks": stacked,
    "size_counts": _add_counts,
    "has_loops": any,
    "quantiles": _merge_quantiles,
    "skipped": _add_counters,
    "tie_hashes": _smallest,
}
