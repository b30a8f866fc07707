"""Which interactions are repeats of one another."""

import numpy as np
import polars as pl

from netstore.networks import Interactions
from netstore.numerics import ragged

#: Rows are hashed this many at a time, which keeps the work in the cache.
_BLOCK = 16_384


def tie_keys(network: Interactions) -> np.ndarray:
    """A key for each row, equal for rows with the same members.

    Members must be in the same order if the network is directed, and an undirected path equals its
    reverse. An edge's key is exact. A longer row's is a 64-bit hash.
    """
    if network.kind == "edge" or not network.rows:
        return ragged.pair_keys(network.source, network.target, network.directed)
    blocks = (network.offsets[first : first + _BLOCK + 1] for first in range(0, network.rows, _BLOCK))
    return np.concatenate([_hashes(network, offsets) for offsets in blocks])


def _hashes(network: Interactions, offsets: np.ndarray) -> np.ndarray:
    """The hash of each of some consecutive rows: the sum of the hashes of its (position, member) pairs."""
    members, starts, sizes = network.members[offsets[0] : offsets[-1]], offsets[:-1], np.diff(offsets)

    def hashed(places: np.ndarray) -> np.ndarray:
        entries = pl.Series(ragged.pair_keys(places, members, True)).hash().to_numpy()
        return np.add.reduceat(entries, starts - offsets[0])

    if not network.directed and network.kind == "hyperedge":
        return hashed(np.ones_like(members))
    places = np.arange(offsets[0], offsets[-1]) + 1 - np.repeat(starts, sizes)
    forward = hashed(places)
    return forward if network.directed else np.minimum(forward, hashed(np.repeat(sizes, sizes) + 1 - places))


def tie_numbers(network: Interactions) -> np.ndarray:
    """Number the distinct interactions from 0, and return each row's number."""
    return pl.Series(tie_keys(network)).rank("dense").cast(pl.Int32).to_numpy() - 1
