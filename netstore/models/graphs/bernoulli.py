"""The likelihood of ties that are independent, with one chance."""

from typing import Any

import numpy as np

from netstore.core.errors import InputError
from netstore.networks import Graph, Interactions


def log_likelihood(ties: Any, pairs: Any, chance: Any) -> np.ndarray:
    """The log-probability that exactly some given `ties` among `pairs` are present. It broadcasts."""
    with np.errstate(divide="ignore", invalid="ignore"):
        present = np.where(ties > 0, ties * np.log(chance), 0.0)
        return present + np.where(pairs > ties, (pairs - ties) * np.log1p(-chance), 0.0)


def check_direction(directed: bool, network: Graph | Interactions, who: str) -> None:
    """Refuse to score a directed network under an undirected law, or the reverse."""
    if directed != network.directed:
        words = {True: "directed", False: "undirected"}
        raise InputError(f"This {who} law is {words[directed]}, and the network is {words[not directed]}.")
