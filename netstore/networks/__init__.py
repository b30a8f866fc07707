"""`Interactions`, `Graph` and `History`. Each is checked once, when it is built, and is immutable."""

from netstore.networks.graph import Graph
from netstore.networks.history import History, TieChanges
from netstore.networks.interactions import Interactions
from netstore.networks.joining import concat
from netstore.networks.kinds import Network, require, require_network
from netstore.networks.provenance import Provenance
from netstore.networks.vertices import Vertices

__all__ = [
    "Graph",
    "History",
    "Interactions",
    "Network",
    "Provenance",
    "TieChanges",
    "Vertices",
    "concat",
    "require",
    "require_network",
]
