"""The counts behind a timeline, from summaries that can be merged across the blocks of a log.

A cell is one period, or one group within a period. Vertices and ties are known by their hashes.
"""

from functools import partial

import numpy as np
import polars as pl

from netstore.networks import Interactions
from netstore.networks.hashing import tie_hashes
from netstore.networks.vertices import MODE
from netstore.numerics import ragged
from netstore.scans import Log, grouped, summarise
from netstore.scans.merging import stacked
from netstore.stats.exploring.views import categories

#: Row `b` holds the bits of the byte `b`, lowest first.
_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little").astype(np.int64)


def period_counts(
    log: Log, starts: pl.Series, values: pl.Series | None, tie_share: float
) -> dict[str, np.ndarray]:
    """The interactions, active vertices, new vertices and new ties in each cell.

    Args:
        log: A log with times.
        starts: When each period begins.
        values: The values of the attribute of this name, which are the groups.
        tie_share: The share of the ties to follow. Their counts are scaled up.
    """
    size, modes = len(starts) * (1 if values is None else len(values)), list(log.modes or ())
    # Within a period, only a group of rows can depend on which occurrence came first.
    by_row = values is not None and values.name in log.attributes
    earliest = _earliest if by_row else grouped(["key"], pl.min("cell"), pl.col("^second$").first())
    merges = {
        "interactions": grouped(["cell"], pl.sum("count")),
        "active": grouped(["vertex", "word"], pl.col("bits").bitwise_or(), pl.first("second")),
        "new_vertices": earliest,
        "new_ties": earliest,
    }
    found = summarise(log, partial(_summaries, starts, values, tie_share, modes[1:], by_row), merges)

    def tally(frame: pl.DataFrame, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(frame["cell"].to_numpy(), weights, size).astype(np.int64)

    counts = {
        "interactions": tally(found["interactions"], found["interactions"]["count"].to_numpy()),
        "vertices": _bits_set(found["active"], size),
        "new_vertices": tally(found["new_vertices"]),
        "new_ties": np.rint(tally(found["new_ties"]) / tie_share).astype(np.int64),
    }
    for second, mode in enumerate(modes):
        counts[f"vertices_{mode}"] = _bits_set(found["active"].filter(second=bool(second)), size)
        counts[f"new_vertices_{mode}"] = tally(found["new_vertices"].filter(second=bool(second)))
    return counts


def _summaries(
    starts: pl.Series,
    values: pl.Series | None,
    tie_share: float,
    second_mode: list[str],
    with_times: bool,
    log: Interactions,
    block: int,
) -> dict[str, pl.DataFrame]:
    """One block's part of each count: see `period_counts`, which merges them."""
    assert log.time is not None
    rows, cell, member_cell = _cells(log, starts, values)
    vertices = pl.DataFrame({"vertex": log.vertices.names.hash(), "second": False})
    if second_mode:
        vertices = vertices.with_columns(second=log.vertices.attributes[MODE].is_in(second_mode))
    counts = np.bincount(cell, None if log.count is None else log.weights[rows]).astype(np.int64)
    first = np.full(len(log.vertices), len(log.members), np.uint32)
    np.minimum.at(first, log.members, np.arange(len(log.members), dtype=np.uint32))
    first = first[seen := np.flatnonzero(first < len(log.members))]
    newcomers = vertices[seen].rename({"vertex": "key"}).with_columns(cell=member_cell[first])
    hashes = tie_hashes(log)[rows]
    ties = pl.DataFrame({"key": hashes, "cell": cell})
    if with_times:
        ties = ties.with_columns(log.time)
        newcomers = newcomers.with_columns(log.time.gather(np.searchsorted(log.offsets, first, "right") - 1))
    elif values is not None:  # A tie is new in each of its members' groups.
        ties = ties.with_columns(key=hashes + (cell % len(values)).astype(np.uint64))
    ties = ties if tie_share == 1 else ties.filter(hashes <= np.uint64(tie_share * 2**64))
    return {
        "interactions": pl.DataFrame({"count": counts}).with_row_index("cell").filter(pl.col("count") > 0),
        "active": _active(vertices, log.members, member_cell),
        "new_vertices": newcomers,
        "new_ties": ties.filter(pl.col("key").is_first_distinct()),
    }


def _cells(
    log: Interactions, starts: pl.Series, values: pl.Series | None
) -> tuple[np.ndarray | slice, np.ndarray, np.ndarray]:
    """The rows, each once for each cell in which it counts; those cells; and the cell of each member."""
    assert log.time is not None
    edges = np.searchsorted(log.time.to_physical().to_numpy(), starts.to_physical().to_numpy()[1:])
    cell = np.repeat(np.arange(len(starts), dtype=np.int32), np.diff(edges, prepend=0, append=log.rows))
    if values is None:
        return slice(None), cell, np.repeat(cell, log.sizes)
    cell *= len(values)
    if values.name in log.vertices.attributes and values.name not in log.attributes:
        groups = _places(values, log.vertices.attributes[values.name])
        member_cell = np.repeat(cell, log.sizes) + groups[log.members]
        pairs = ragged.distinct(ragged.pair_keys(log.member_rows, member_cell, True))
        return *ragged.key_pairs(pairs), member_cell
    cell += _places(values, log.attributes.get_column(values.name, default=values.clear(log.rows)))
    return slice(None), cell, np.repeat(cell, log.sizes)


def _places(values: pl.Series, column: pl.Series) -> np.ndarray:
    """Each entry's index among the `values`, of which a missing one is the last."""
    places = categories(pl.concat([values, column.cast(values.dtype)]))[1][len(values) :]
    return np.where(places < 0, len(values) - 1, places).astype(np.int32)


def _active(vertices: pl.DataFrame, members: np.ndarray, cells: np.ndarray) -> pl.DataFrame:
    """A sparse bit set: bit `b` of a vertex's `word` number `w` is set if it is active in cell `64 w + b`."""
    keys = ragged.distinct(ragged.pair_keys(members, cells, True))
    starts = np.flatnonzero(np.diff(keys >> 6, prepend=-1))
    bits = np.bitwise_or.reduceat(np.uint64(1) << (keys & 63).view(np.uint64), starts)
    vertex, cell = ragged.key_pairs(keys[starts])
    return vertices[vertex].with_columns(word=(cell >> 6).astype(np.uint16), bits=bits)


def _bits_set(active: pl.DataFrame, cells: int) -> np.ndarray:
    """How many vertices have each cell's bit set. Bytes are tallied, which is eight times less work."""
    words, first = -(-cells // 64), active["word"].to_numpy().astype(np.int64) * 256
    by_byte = np.ascontiguousarray(active["bits"].to_numpy(), "<u8").view(np.uint8).reshape(-1, 8).T
    tallies = [np.bincount(first + each, minlength=256 * words).reshape(words, 256) for each in by_byte]
    return np.hstack([each @ _BITS for each in tallies]).ravel()[:cells]


def _earliest(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """Merge blocks' first occurrences, keeping the earliest for each key."""
    return stacked(frames).sort("time", maintain_order=True).filter(pl.col("key").is_first_distinct())
