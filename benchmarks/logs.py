"""Simulated logs of awkward shapes, with text ids. A log's size is its number of rows."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from netstore.models import Hollywood
from netstore.networks import Interactions, Vertices
from netstore.networks.columns import INSTANT


def timed(network: Interactions) -> Interactions:
    """The network with an address for each name, and whole seconds between its rows, some of them 0."""
    gaps = np.random.default_rng(1).integers(0, 20, network.rows)
    instants = pl.Series((1_600_000_000 + np.cumsum(gaps)) * 10**6).cast(INSTANT)
    return replace(network, vertices=Vertices(network.vertices.names + "@example.org"), time=instants)


def hubs(size: int) -> Interactions:
    """Timed edges, of which a few vertices take a large share."""
    return timed(Hollywood(alpha=0.6, theta=50).simulate(size, seed=1))


def scattered(size: int) -> Interactions:
    """Timed edges between uniform ends, on more vertices than edges."""
    ends = np.random.default_rng(1).integers(0, 2 * size, (2, size))
    return timed(Interactions.from_pairs(Vertices.numbered(2 * size), *ends).without_isolates())


def paths(size: int) -> Interactions:
    """Timed paths of 2 to 40 stops, and 7 on average."""
    shares = 0.83 ** np.arange(39)
    sizes = dict(enumerate((shares / shares.sum()).tolist(), start=2))
    return timed(replace(Hollywood(alpha=0.4, theta=200, sizes=sizes).simulate(size, seed=1), kind="path"))


def counts(size: int) -> Interactions:
    """Untimed edges whose counts have a heavy tail, up to a billion."""
    heavy = np.minimum(np.random.default_rng(1).zipf(1.6, size), 10**9)
    return replace(hubs(size), time=None, ordered=False, count=pl.Series(heavy))


SHAPES: dict[str, Callable[[int], Interactions]] = {
    shape.__name__: shape for shape in (hubs, scattered, paths, counts)
}
