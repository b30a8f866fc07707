"""Checking a model's parameters that are lists, tables or graphs. `what` names one in a message."""

from typing import Any

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.models.contract import MAX_VERTICES
from netstore.models.parameters import NON_NEGATIVE, PROBABILITY, Domain
from netstore.networks import Graph, Interactions, Vertices
from netstore.networks.vertices import MODE


def check_direction(directed: bool, network: Graph | Interactions, who: str) -> None:
    """Refuse to score a directed network under an undirected model, or the reverse."""
    if directed != network.directed:
        words = {True: "directed", False: "undirected"}
        raise InputError(f"This {who} model is {words[directed]}, and the network is {words[not directed]}.")


def number_list(values: Any, what: str, domain: Domain, length: int | None = None) -> np.ndarray:
    """A checked list of numbers that is not empty."""
    domain.check(values, what)
    array = np.asarray(values, float)
    if array.ndim != 1 or not len(array) or length not in (None, len(array)):
        raise InputError(f"{what} must be a list of {'' if length is None else f'{length} '}numbers.")
    return array


def normalised(values: Any, what: str, length: int) -> np.ndarray:
    """Probabilities in proportion to some weights, or equal ones if there are none."""
    weights = np.ones(length) if values is None else number_list(values, what, NON_NEGATIVE, length)
    if not weights.sum():
        raise InputError(f"{what} is all zeros; at least one must be positive.")
    return weights / weights.sum()


def repeated(values: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """The entries at these vertex numbers of a list that is recycled if it is too short."""
    return values[numbers % len(values)]


def matched(graph: Graph, vertices: Vertices, what: str) -> Graph:
    """Another graph's ties among these vertices, which are matched by name."""
    shared = graph.induced(graph.vertices.names.is_in(vertices.names.implode()).arg_true().to_numpy())
    if graph.size and len(vertices) and not shared.size:
        raise InputError(f"{what} shares no vertex name with the network.")
    numbers = vertices.numbers(shared.vertices.names)
    ends = numbers[shared.source], numbers[shared.target]
    return Graph(vertices, *ends, directed=graph.directed, attributes=shared.attributes)


def square(value: Any, what: str, directed: bool, domain: Domain = PROBABILITY) -> np.ndarray:
    """A checked table with a row and a column for each block. A number is a table of one cell."""
    domain.check(value, what)
    table = np.atleast_2d(np.asarray(value, float))
    if table.ndim != 2 or table.shape[0] != table.shape[1] or not table.size:
        raise InputError(f"{what} has the shape {table.shape}; it must be a square list of lists.")
    if not directed and not np.allclose(table, table.T, rtol=1e-9, atol=0):
        raise InputError(f"{what} is not symmetric. Make it so, or set `directed=True`.")
    return table


def ranking(values: pl.Series, what: str) -> np.ndarray:
    """The stable sorting order of a column of numbers or times."""
    if values.dtype == pl.String:
        values = values.cast(pl.Float64, strict=False)
    if values.has_nulls() or not (values.dtype.is_numeric() or values.dtype.is_temporal()):
        raise InputError(f"The order {values.name!r} must give every {what} a number or a time.")
    return np.argsort(values.to_physical().to_numpy(), kind="stable")


def block_list(values: Any, what: str, count: int) -> np.ndarray:
    """A checked list of block numbers, from 0 to `count - 1`."""
    blocks = number_list(values, what, Domain(0, count - 1))
    if (blocks % 1).any():
        raise InputError(f"{what} must hold whole numbers.")
    return blocks.astype(np.int64)


def tie_list(value: Any, what: str) -> np.ndarray:
    """A checked list of pairs of vertex numbers, as two columns."""
    Domain(0, MAX_VERTICES).check(value, what)
    ties = np.asarray(value, float)
    if ties.size and (ties.shape[1:] != (2,) or (ties % 1).any()):
        raise InputError(f"{what} must be a list of ties, each two vertex numbers, such as [[0, 1], [1, 2]].")
    return ties.astype(np.int32).reshape(-1, 2)


def mode_names(modes: Any) -> pl.Series:
    """Check the parameter `modes`, and return it as the vertex attribute that holds modes."""
    if not (isinstance(modes, list | tuple) and all(isinstance(mode, str) for mode in modes)):
        raise InputError('The parameter modes must be a list of names, such as ["user", "user", "item"].')
    return pl.Series(MODE, modes, pl.String)
