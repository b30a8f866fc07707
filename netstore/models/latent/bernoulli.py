"""The likelihood and the interval for ties that are independent, with one chance."""

import math
from typing import Any

import numpy as np

from netstore.errors import InputError
from netstore.networks import Graph, Interactions
from netstore.results import Estimate


def log_likelihood(ties: Any, pairs: Any, chance: Any) -> np.ndarray:
    """The log-probability that exactly some given `ties` among `pairs` are present. It broadcasts."""
    with np.errstate(divide="ignore", invalid="ignore"):
        present = np.where(ties > 0, ties * np.log(chance), 0.0)
        return present + np.where(pairs > ties, (pairs - ties) * np.log1p(-chance), 0.0)


def proportion(ties: float, pairs: float, level: float) -> Estimate:
    """A share and Wilson's score interval, which stays inside [0, 1] and is not empty at either end."""
    if pairs <= 0:
        return Estimate(None, None, 0.0, 1.0)
    share = min(1.0, float(ties / pairs))
    z = Estimate.wald(0, 1, level).high or 0.0
    centre = (ties + z * z / 2) / (pairs + z * z)
    half = z * math.sqrt(pairs * share * (1 - share) + z * z / 4) / (pairs + z * z)
    low, high = (0.0 if share == 0 else centre - half), (1.0 if share == 1 else centre + half)
    return Estimate(share, math.sqrt(share * (1 - share) / pairs), float(low), float(high))


def check_direction(directed: bool, network: Graph | Interactions, who: str) -> None:
    """Refuse to score a directed network under an undirected law, or the reverse."""
    if directed != network.directed:
        words = {True: "directed", False: "undirected"}
        raise InputError(f"This {who} law is {words[directed]}, and the network is {words[not directed]}.")
