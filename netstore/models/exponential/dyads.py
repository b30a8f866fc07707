"""Independent dyads. One is null, or has the tie forward, the tie backward, or both (eq. 2.3)."""

from collections.abc import Callable, Iterator

import numpy as np

from netstore.networks.pairs import block_pairs, joined
from netstore.numerics import ragged
from netstore.numerics.newton import Probabilities

#: For dyads i, j: the log-odds, against the null dyad, of each other state. An undirected dyad has one.
Odds = Callable[[np.ndarray, np.ndarray], np.ndarray]

#: Dyads are handled this many at a time.
BATCH = 1 << 15

_BANDS = 24


def states(forward: np.ndarray, backward: np.ndarray, mutual: np.ndarray | float) -> np.ndarray:
    """What each state of a directed dyad adds, from what each tie adds and what the two add together."""
    return np.stack([forward, backward, forward + backward + mutual])


def class_pairs(classes: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """In batches, a vertex of each of two classes (numbered from 0), and how many dyads they stand for."""
    _, example, sizes = np.unique(classes, return_index=True, return_counts=True)
    count, first = len(sizes), 0
    while first < count:
        last = min(count, first + 1 + BATCH // (count - first))
        rows, cols = np.triu_indices(last - first, 0, count - first)
        rows, cols = rows + first, cols + first
        dyads = np.where(rows == cols, sizes[rows] * (sizes[rows] - 1) / 2, sizes[rows] * sizes[cols])
        yield example[rows], example[cols], dyads
        first = last


def log_normaliser(odds: Odds, classes: np.ndarray) -> float:
    """The log of the normalising constant, where dyads of the same two classes have the same odds."""
    return float(
        sum(dyads @ Probabilities.of(odds(i, j)).log_normaliser for i, j, dyads in class_pairs(classes))
    )


def choose_states(
    first: np.ndarray, second: np.ndarray, probability: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The keys of the ties of dyads whose states, other than the null one, have these probabilities."""
    state = (rng.random(len(first)) >= probability.cumsum(axis=0)).sum(axis=0)
    forward = ragged.pair_keys(first, second, True)
    if len(probability) == 1:
        return forward[state == 0]
    backward = ragged.pair_keys(second, first, True)
    return np.append(forward[(state == 0) | (state == 2)], backward[(state == 1) | (state == 2)])


def draw(
    odds: Odds,
    send: np.ndarray,
    receive: np.ndarray,
    mutual: float | None,
    rng: np.random.Generator,
    modes: np.ndarray | None = None,
) -> np.ndarray:
    """The keys of a graph of independent dyads. `mutual` is None if it is undirected.

    The log-odds of a tie i, j must be at most `send[i] + receive[j]`, and what two ties add together at most
    `mutual`. Vertices are put in bands by those bounds, a blockmodel on the bands proposes dyads, and each is
    kept with its own probability over its block's. So the time is linear in the ties that the bounds would
    give. With `modes`, no dyad within a mode is proposed.
    """
    if len(send) <= 64:
        first, second = np.triu_indices(len(send), 1)
        return choose_states(first, second, Probabilities.of(odds(first, second)).outcomes, rng)
    cells = _bands(send) * _BANDS + _bands(receive)
    cells = cells if modes is None else 2 * cells + modes
    blocks = np.cumsum(np.bincount(cells) > 0)[cells] - 1
    tops = np.full((2, blocks.max() + 1), -np.inf)
    np.maximum.at(tops[0], blocks, send)
    np.maximum.at(tops[1], blocks, receive)
    top = tops[0][:, None] + tops[1]
    bound = np.minimum(top, top.T)[None] if mutual is None else states(top, top.T, mutual)
    proposal = Probabilities.of(bound).outcomes.sum(axis=0).clip(max=1)
    if modes is not None:
        block_modes = np.bincount(blocks, modes) > 0
        proposal *= block_modes[:, None] != block_modes
    proposed = block_pairs(blocks, proposal, rng, False)

    def kept(start: int) -> np.ndarray:
        first, second = ragged.key_pairs(proposed[start : start + BATCH])
        probability = Probabilities.of(odds(first, second)).outcomes / proposal[blocks[first], blocks[second]]
        return choose_states(first, second, probability, rng)

    return joined(map(kept, range(0, len(proposed), BATCH)))


def _bands(values: np.ndarray) -> np.ndarray:
    """Bands from the top value down, each half a unit of log-odds wide. The last takes all that are left."""
    return (2 * (values.max() - values)).clip(max=_BANDS - 1).astype(np.int64)
