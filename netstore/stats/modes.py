"""The modes of two-mode data: which vertices are in one, and the log of one mode alone."""

from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.networks import Interactions, Network
from netstore.networks.vertices import MODE
from netstore.scans import Scan

L = TypeVar("L", Interactions, Scan)


def in_mode(network: Network | Scan, mode: str) -> np.ndarray:
    """Say of each vertex whether it is of this mode."""
    if mode not in (network.vertices.modes or ()):
        raise InputError(
            f"The network has no mode {mode!r}. Its modes are: {list(network.vertices.modes or ())}."
        )
    return (network.vertices.attribute(MODE) == mode).fill_null(False).to_numpy()


def marginal(log: L, mode: str) -> L:
    """Return the log with only each edge's end in this mode, as interactions of one member."""
    if not isinstance(log, Scan):
        return _marginal(mode, log)
    return log.known.setdefault(f"mode {mode}", log.map(partial(_marginal, mode)))


def _marginal(mode: str, network: Interactions) -> Interactions:
    own = in_mode(network, mode)[network.members]
    if network.kind != "edge" or (own[::2] == own[1::2]).any():
        raise InputError("Every interaction must be an edge with one end in each mode. Project longer ones.")
    return replace(
        network,
        vertices=replace(network.vertices, attributes=pl.DataFrame()),
        members=network.members[own],
        offsets=np.arange(network.rows + 1),
        kind="hyperedge",
        member_attributes=pl.DataFrame(),
    )
