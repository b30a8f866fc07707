"""The compiled pass that gives each vertex a block, given all the others. Import it late: it loads numba."""

import math
from typing import NamedTuple

import numba
import numpy as np


class Terms(NamedTuple):
    """The parts of a vertex's log-probability of block r. A side is a direction: out and in, or just one."""

    #: [side, s, r]: added for each tie to or from block s.
    gain: np.ndarray
    #: [side, s, r]: taken off for each unit of the vertex's weight times the mass of block s.
    cost: np.ndarray
    #: [r]: the mean number of loops, taken off for each unit of its squared weight.
    own: np.ndarray
    #: [mode, r]: the log of the block's share, or far less if it is of the other mode.
    prior: np.ndarray
    #: [side, r]: the costs times the masses, summed over s. The pass keeps it up to date.
    field: np.ndarray


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def sweep(
    matrix: tuple[np.ndarray, np.ndarray, np.ndarray],
    loops: np.ndarray,
    weights: np.ndarray,
    modes: np.ndarray,
    tally: tuple[np.ndarray, np.ndarray, np.ndarray],
    terms: Terms,
    variates: np.ndarray,
    labels: np.ndarray,
    probabilities: np.ndarray,
    met: np.ndarray,
    score: np.ndarray,
) -> None:
    """Gibbs-sample each vertex's block and update the counts. With no variates, take the likeliest.

    A vertex's probabilities go in its row of `probabilities`. A block's last vertex stays. The last two
    arrays are scratch: the vertex's ties by side and block, and its score for each block.
    """
    (offsets, neighbours, counts), (ties, masses, sizes) = matrix, tally
    gain, cost, own, prior, field = terms
    (sides, size), count = weights.shape, len(sizes)
    for vertex in range(size):
        old = new = labels[vertex]
        square = weights[0, vertex] * weights[sides - 1, vertex]
        for r in range(count):
            score[r] = prior[modes[vertex], r] + loops[vertex] * gain[0, r, r] - square * own[r]
        for side in range(sides):
            for r in range(count):
                met[side, r] = 0.0
                score[r] += square * cost[side, old, r] - weights[side, vertex] * field[side, r]
            row = side * size + vertex
            for place in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
                met[side, labels[np.uint32(neighbours[place])]] += counts[place]
            for s in range(count):
                if count <= 8 or met[side, s]:
                    for r in range(count):
                        score[r] += met[side, s] * gain[side, s, r]
        top, total = score[0], 0.0
        for r in range(count):
            top = max(top, score[r])
        for r in range(count):
            score[r] = math.exp(max(score[r] - top, -60.0)) if sizes[old] > 1 else 1.0 * (r == old)
            total += score[r]
        left = variates[vertex] * total if len(variates) else 0.0
        passed = 0
        for r in range(count):
            probabilities[vertex, r] = score[r] / total
            left -= score[r]
            passed += left >= 0
            if not len(variates) and score[r] > score[new]:
                new = np.uint8(r)
        if len(variates):
            new = np.uint8(min(passed, count - 1))
        if new == old:
            continue
        labels[vertex] = new
        for block, sign in ((old, -1.0), (new, 1.0)):
            sizes[block] += sign
            ties[block, block] += sign * loops[vertex] * (3 - sides)
            for side in range(sides):
                masses[side, block] += sign * weights[side, vertex]
                for r in range(count):
                    field[side, r] += sign * cost[side, block, r] * weights[sides - 1 - side, vertex]
            for s in range(count):
                ties[block, s] += sign * met[0, s]
                ties[s, block] += sign * met[sides - 1, s]
