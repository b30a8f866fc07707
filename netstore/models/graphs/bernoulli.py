"""The likelihood of ties that are independent, with one probability."""

from typing import Any

import numpy as np
from scipy.special import xlog1py, xlogy

from netstore.core.errors import InputError
from netstore.networks import Graph, Interactions


def log_likelihood(ties: Any, pairs: Any, probability: Any) -> np.ndarray:
    """The log-probability that exactly some given `ties` among `pairs` are present. It broadcasts."""
    return xlogy(ties, probability) + xlog1py(pairs - ties, -probability)


def check_direction(directed: bool, network: Graph | Interactions, who: str) -> None:
    """Refuse to score a directed network under an undirected model, or the reverse."""
    if directed != network.directed:
        words = {True: "directed", False: "undirected"}
        raise InputError(f"This {who} model is {words[directed]}, and the network is {words[not directed]}.")
