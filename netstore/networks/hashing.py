"""Hashing each row by its members, so that repeats of one interaction can be found."""

import numpy as np
import polars as pl

from netstore.networks.interactions import Interactions

#: Rows are hashed this many at a time, which keeps the work in the cache.
_BLOCK = 16_384


def tie_hashes(log: Interactions, codes: np.ndarray | None = None) -> np.ndarray:
    """A 64-bit hash of each row: the sum of the hashes of its (position, member) pairs.

    Order counts only if the log is directed, and an undirected path equals its reverse. `codes` stand for
    the vertices. By default they are hashes of their names, so a tie has one hash in every part of a log.
    """
    codes = log.vertices.names.hash().to_numpy() if codes is None else codes
    if log.kind == "edge":
        return _hashed(codes, 1)[log.source] + _hashed(codes, 1 + log.directed)[log.target]
    blocks = (log.offsets[first : first + _BLOCK + 1] for first in range(0, log.rows, _BLOCK))
    return np.concatenate([np.zeros(0, np.uint64), *(_of_rows(log, codes, offsets) for offsets in blocks)])


def _hashed(codes: np.ndarray, places: np.ndarray | int) -> np.ndarray:
    """The hash of each vertex's code together with its position in a row."""
    return pl.Series(codes + (np.asarray(places, np.uint64) << np.uint64(32))).hash().to_numpy()


def _of_rows(log: Interactions, codes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The hashes of the consecutive hyperedges or paths that some offsets bound."""
    members, starts, sizes = codes[log.members[offsets[0] : offsets[-1]]], offsets[:-1], np.diff(offsets)

    def summed(places: np.ndarray | int) -> np.ndarray:
        return np.add.reduceat(_hashed(members, places), starts - offsets[0])

    if not log.directed and log.kind == "hyperedge":
        return summed(1)
    places = np.arange(offsets[0], offsets[-1]) + 1 - np.repeat(starts, sizes)
    if log.directed:
        return summed(places)
    # The smaller of two hashes is not uniform, as a sample by hash needs it to be, until it is hashed again.
    return _hashed(np.minimum(summed(places), summed(np.repeat(sizes, sizes) + 1 - places)), 0)
