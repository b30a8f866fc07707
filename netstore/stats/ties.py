"""Which interactions are repeats of one another."""

import numpy as np
import polars as pl

from netstore.networks import Interactions, columns


def tie_keys(network: Interactions) -> np.ndarray:
    """A key for each row, equal for rows with the same members.

    Members must be in the same order if the network is directed, and an undirected path equals its
    reverse. An edge's key is exact. A longer row's is a 64-bit hash.
    """
    if network.kind == "edge" or not network.rows:
        return columns.pair_keys(network.source, network.target, network.directed)

    def hashed(places: np.ndarray) -> np.ndarray:
        entries = pl.Series(columns.pair_keys(places, network.members, True)).hash().to_numpy()
        return np.add.reduceat(entries, network.offsets[:-1])

    if not network.directed and network.kind == "hyperedge":
        return hashed(np.ones_like(network.members))
    rows = network.member_rows
    places = np.arange(1, len(rows) + 1) - network.offsets[rows]
    forward = hashed(places)
    return forward if network.directed else np.minimum(forward, hashed(network.sizes[rows] + 1 - places))


def tie_numbers(network: Interactions) -> np.ndarray:
    """The distinct interactions numbered from 0, and the number of each row."""
    return pl.Series(tie_keys(network)).rank("dense").cast(pl.Int32).to_numpy() - 1
