"""How a network's vertices and ties accumulate."""

import numpy as np

from netstore.networks import Interactions


def event_order(network: Interactions, rng: np.random.Generator) -> np.ndarray:
    """The rows in order of time, with rows that share a time shuffled: files often sort those by name."""
    rows = np.arange(network.rows)
    if network.time is None:
        return rows
    clock = network.time.to_physical().to_numpy()
    same = clock[1:] == clock[:-1]
    tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
    group = np.cumsum(np.append(True, ~same))[tied]
    rows[tied] = tied[np.argsort(group << 31 | rng.integers(0, 2**31, len(tied)))]
    return rows


def vertex_growth(network: Interactions, at: np.ndarray) -> np.ndarray:
    """The number of vertices seen in the first `at` interactions, for each entry of `at`."""
    first = np.full(len(network.vertices), len(network.members))
    np.minimum.at(first, network.members, np.arange(len(network.members)))
    rows = np.searchsorted(network.offsets, np.sort(first[network.degrees > 0]), "right") - 1
    before = rows if network.count is None else (np.cumsum(network.weights) - network.weights)[rows]
    return np.searchsorted(before, at)
