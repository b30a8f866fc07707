"""Random networks with the degrees of a given one, by a Markov chain that exchanges the ends of edges.

A model with a parameter for each vertex fits the noise in the degrees, and its simulations add that noise
again. The data are therefore compared with draws given their degrees, which are sufficient for those
parameters (Besag and Clifford 1989).
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numba import njit

from netstore.networks import Graph, Interactions
from netstore.networks.pairs import grouped

#: The passes over all ends between two draws, and before the first.
PASSES, BURN_IN = 2, 6


def swapped(
    network: Graph | Interactions,
    count: int,
    rng: np.random.Generator,
    blocks: np.ndarray,
    *,
    means: tuple[np.ndarray, np.ndarray] | None = None,
    reciprocity: float = 0.0,
    loops: bool = False,
) -> Iterator[Graph | Interactions]:
    """Draw networks with this one's degrees and its number of edges between each two blocks.

    By default graphs are uniform, and interactions follow the configuration model.

    Args:
        network: A graph, or edges.
        count: The number of draws.
        rng: The source of random numbers.
        blocks: Each vertex's block.
        means: The weights (a row for sending, and one for receiving) and the rates of a degree-corrected
            blockmodel, in which a tie of a graph has the probability 1 - exp(-mean).
        reciprocity: What a mutual pair adds to the log-probability of a graph.
        loops: Whether an edge may join a vertex to itself.
    """
    ends = np.column_stack([network.source, network.target]).astype(np.int64)
    if isinstance(network, Interactions):
        ends = np.repeat(ends, network.weights, axis=0)
    classes = (2 * blocks[ends] + [0, network.directed]).ravel()
    places, starts = grouped(classes, 2 * blocks.max() + 2)
    weights, rates = means or (np.zeros((1, len(blocks))), np.zeros((blocks.max() + 1,) * 2))
    odds = weights.astype(float), blocks.astype(np.int64), rates.astype(float), float(reciprocity)
    rules = network.directed, isinstance(network, Graph), loops
    for passes in [BURN_IN, *[PASSES] * (count - 1)]:
        _swap(ends.reshape(-1), passes, classes, places, starts, odds, *rules, rng)
        if isinstance(network, Graph):
            yield Graph(network.vertices, *ends.T.copy(), directed=network.directed)
        else:
            drawn = Interactions.from_pairs(network.vertices, *ends.T, directed=network.directed)
            yield replace(drawn, ordered=network.ordered)


@njit(cache=True, inline="always")
def _key(source: int, target: int, directed: bool) -> int:
    return source << 32 | target if directed or source < target else target << 32 | source


@njit(cache=True)
def _tie_weight(source: int, target: int, ties: set[int], odds: tuple) -> float:
    """The log-odds of a tie given the others, less the terms that no exchange of ends alters."""
    weights, blocks, rates, reciprocity = odds
    mean = weights[0, source] * weights[-1, target] * rates[blocks[source], blocks[target]]
    saturation = mean + math.log(-math.expm1(-mean) / mean) if mean > 0 else 0.0
    return saturation + (reciprocity if reciprocity and target << 32 | source in ties else 0.0)


@njit(cache=True, nogil=True)
def _swap(
    ends: np.ndarray,
    passes: int,
    classes: np.ndarray,
    places: np.ndarray,
    starts: np.ndarray,
    odds: tuple,
    directed: bool,
    simple: bool,
    loops: bool,
    rng: np.random.Generator,
) -> None:
    """Offer each end an exchange with a uniform one of its class, by the Metropolis rule."""
    ties = set()
    for k in range(0, len(ends) if simple else 0, 2):
        ties.add(_key(ends[k], ends[k + 1], directed))
    for step in range(passes * len(ends)):
        p = step % len(ends)
        low, high = starts[classes[p]], starts[classes[p] + 1]
        q = places[low + int(rng.random() * (high - low))]
        # The edges a-b and c-d would become a-d and c-b.
        first, second = (p | 1, q | 1) if directed else (p, q)
        a, b, c, d = ends[first ^ 1], ends[first], ends[second ^ 1], ends[second]
        if p ^ 1 == q or (not loops and (a == d or c == b)):
            continue
        if simple:
            if _key(a, d, directed) in ties or _key(c, b, directed) in ties:
                continue
            gain = _tie_weight(a, d, ties, odds) + _tie_weight(c, b, ties, odds)
            gain -= _tie_weight(a, b, ties, odds) + _tie_weight(c, d, ties, odds)
            if gain < 0 and rng.random() >= math.exp(gain):
                continue
            for i, old, new in ((a, b, d), (c, d, b)):
                ties.remove(_key(i, old, directed))
                ties.add(_key(i, new, directed))
        ends[p], ends[q] = ends[q], ends[p]
