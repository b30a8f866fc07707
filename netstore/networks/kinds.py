"""Telling the three kinds of network apart, where a caller needs one of them."""

from typing import TypeAlias, TypeVar

import polars as pl

from netstore.core.errors import InputError
from netstore.networks.graph import Graph
from netstore.networks.history import History
from netstore.networks.interactions import Interactions

V = TypeVar("V")

Network: TypeAlias = Interactions | Graph | History

#: For each kind that is wanted, the conversion to it from each other kind.
_STEPS: dict[type, dict[type, str]] = {
    Graph: {
        Interactions: "Flatten it on purpose with `threshold=1` (netstore.threshold), or read a file that "
        "is a simple graph with `kind='graph'`.",
        History: "Take one time with `snapshot` (History.snapshot), or every tie with `threshold=1`.",
    },
    History: {Interactions: "Cut it into waves with `bin` (netstore.bin_waves)."},
    Interactions: {Graph: "Read its ties as edges with `kind='edge'` (netstore.as_edges)."},
}


class NotInMemory:
    """Base of `Scan`, by which this package knows a log that has yet to be loaded."""


def require_network(given: object, who: str) -> Network:
    """Return a network, and refuse anything else, such as a frame or a file's name.

    Args:
        given: What the user passed.
        who: The operation that needs a network, as the subject of the error's sentence.

    Raises:
        InputError: If it is not `Interactions`, a `Graph` or a `History`.

    Examples:
        >>> require_network(Interactions.from_lists(["ab"]), "Joining")
        <Interactions: 1 edge, 2 vertices>
    """
    if isinstance(given, NotInMemory | pl.LazyFrame):
        raise InputError(
            f"{who} needs the log in memory. Call `load()` on the scan, after `between` or `filter` if it is "
            "large, or draw from it with `netstore.sample`."
        )
    if not isinstance(given, Network):
        raise InputError(
            f"{who} needs a network, not {type(given).__name__}. netstore.read makes one from a file, a "
            "frame or a NetworkX graph, and Store.load from a stored name."
        )
    return given


def require(network: object, values: tuple[type[V], ...], who: str) -> V:
    """Return a network if it is of a wanted kind.

    Args:
        network: What the user passed.
        values: The classes that will do.
        who: The operation that needs them, as the subject of the error's sentence.

    Raises:
        InputError: If it is of another kind. The message names the step that would convert it.

    Examples:
        >>> require(Interactions.from_lists(["ab"]), (Interactions, Graph), "A projection")
        <Interactions: 1 edge, 2 vertices>
    """
    if not isinstance(network, values):
        given = type(require_network(network, who))
        wanted, step = " or ".join(value.__name__ for value in values), _STEPS[values[0]].get(given, "")
        raise InputError(f"{who} needs {wanted}, and this is {given.__name__}. {step}".strip())
    return network
