"""Distinct interactions, or ties: which rows are repeats of one another."""

from typing import TypeVar

import numpy as np
import polars as pl

from netstore.networks import Interactions
from netstore.networks.hashing import tie_hashes
from netstore.numerics import ragged
from netstore.scans import Scan
from netstore.scans.rows import loaded_if_small

T = TypeVar("T")


def tie_keys(network: Interactions) -> np.ndarray:
    """A key for each row, equal for rows with the same members.

    Members must be in the same order if the network is directed, and an undirected path equals its
    reverse. An edge's key is exact. A longer row's is a 64-bit hash.
    """
    if network.kind == "edge" or not network.rows:
        return ragged.pair_keys(network.source, network.target, network.directed)
    return tie_hashes(network, np.arange(len(network.vertices), dtype=np.uint64))


def tie_numbers(network: Interactions) -> np.ndarray:
    """Number the distinct interactions from 0, and return each row's number."""
    return pl.Series(tie_keys(network)).rank("dense").cast(pl.Int32).to_numpy() - 1


def loaded_or_totalled(data: T) -> T | Interactions:
    """Load a scan that has few rows. Of a longer one, count the ties in the pass that gives its totals."""
    if isinstance(data, Scan):
        data.summary("tie_hashes")
    return loaded_if_small(data)
