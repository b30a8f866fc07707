"""One mode of a two-mode log by itself."""

from dataclasses import replace

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.networks import Interactions, Network
from netstore.networks.vertices import MODE


def in_mode(network: Network, mode: str) -> np.ndarray:
    """Say of each vertex whether it is of this mode."""
    if mode not in (network.vertices.modes or ()):
        raise InputError(
            f"The network has no mode {mode!r}. Its modes are: {list(network.vertices.modes or ())}."
        )
    return (network.vertices.attribute(MODE) == mode).fill_null(False).to_numpy()


def marginal(network: Interactions, mode: str) -> Interactions:
    """Return the log with only each edge's end in this mode, as interactions of one member."""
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
