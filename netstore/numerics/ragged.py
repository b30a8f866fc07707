"""Ragged arrays, held as flat values and the offsets of their rows, and the sorting that builds them."""

import numpy as np
import polars as pl
from numpy.typing import ArrayLike


def spans(offsets: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flat positions that some rows of a ragged array cover, and those rows' new offsets."""
    starts = offsets[rows]
    return runs(starts, offsets[rows + 1] - starts)


def runs(starts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """So many consecutive numbers from each start, as a ragged array."""
    new = offsets_of(sizes)
    positions = np.repeat(starts - new[:-1], sizes)
    positions += np.arange(new[-1])
    return positions, new


def take_pairs(members: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The members and offsets of some rows, where each has two 32-bit members. They move as one number."""
    return members.view(np.int64).take(rows).view(np.int32), np.arange(0, 2 * len(rows) + 1, 2)


def offsets_of(sizes: np.ndarray) -> np.ndarray:
    """Where each row of a ragged array starts, and where the last ends."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def paired(source: ArrayLike, target: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Two columns of ends as the members and offsets of a ragged array."""
    members = np.column_stack([source, target]).reshape(-1)
    return members, np.arange(0, len(members) + 1, 2)


def pair_keys(source: np.ndarray, target: np.ndarray, directed: bool) -> np.ndarray:
    """One sortable number for each pair. An undirected pair has its smaller end first."""
    # The ends are written straight into the two halves of the keys.
    halves = np.empty((*np.broadcast_shapes(np.shape(source), np.shape(target)), 2), "<i4")
    if directed:
        halves[..., 1], halves[..., 0] = source, target
    else:
        np.minimum(source, target, out=halves[..., 1], casting="unsafe")
        np.maximum(source, target, out=halves[..., 0], casting="unsafe")
    return halves.view("<i8")[..., 0]


def key_pairs(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The inverse of `pair_keys`."""
    source = np.right_shift(keys, 32, out=np.empty(keys.shape, np.int32), casting="unsafe")
    return source, keys.astype(np.int32)


def stable_order(values: np.ndarray) -> np.ndarray:
    """The stable sorting order.

    Whole numbers are sorted with their places in the low bits, which is several times faster than
    `np.argsort`. If both do not fit, the numbers' low halves are sorted first, and then their high ones.
    """
    bits = len(values).bit_length()
    if values.dtype.kind != "i" or not 0 < bits < 32:
        return np.argsort(values, kind="stable")
    if int(values.max()) - int(values.min()) >> (63 - bits):
        order = stable_order(values.astype(np.int64) & 0xFFFFFFFF)
        return order[stable_order((values >> 32)[order])]
    packed = np.subtract(values, values.min(), dtype=np.int64)
    packed <<= bits
    packed |= np.arange(len(values))
    packed.sort()
    packed &= 2**bits - 1
    return packed


def distinct(values: np.ndarray) -> np.ndarray:
    """Sorted distinct values. For whole numbers this is several times faster than `np.unique`."""
    ordered = np.sort(values)
    return ordered[np.concatenate(([True], ordered[1:] != ordered[:-1]))] if len(ordered) else ordered


def first_seen(values: np.ndarray) -> np.ndarray:
    """The distinct values, in order of first appearance."""
    return pl.Series(values).unique(maintain_order=True).to_numpy()


def padded(array: np.ndarray, rows: int) -> np.ndarray:
    """A copy with this many rows. The system gives the added zeros no memory until they are written to."""
    longer = np.zeros((rows, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


def with_room(array: np.ndarray, rows: int) -> np.ndarray:
    """The array if it has these rows, and otherwise a `padded` copy that is at least twice as long."""
    return array if rows <= len(array) else padded(array, max(rows, 2 * len(array)))
