"""The compiled loops of preferential attachment. Import it late: it loads numba."""

import math

import numba
import numpy as np


@numba.njit(cache=True, nogil=True)
def attach(
    pool: np.ndarray,
    used: int,
    count: int,
    steps: int,
    m: int,
    own: int,
    flat: float,
    rng: np.random.Generator,
) -> int:
    """Add `steps` vertices to `count`. Each appends its `m` targets to the pool, then itself `own` times.

    A vertex's weight is `flat` plus its number of places in the pool, so a draw takes constant time. Variates
    come in batches, and the places that they will hit are read ahead, together, which hides the wait for
    memory. The sum of those reads is returned only so that the compiler keeps them.
    """
    per_flat, per_tie, growth = 1 / flat if flat else 0.0, 1 / m, m + own + flat
    variates, places = np.empty(500), np.empty(500, np.uint64)
    vertex, chosen, read_ahead = count, used, 0
    while vertex < count + steps:
        batch = min(len(variates), (count + steps - vertex) * m - (chosen - used))
        for number in range(batch):
            variates[number] = rng.random()
        for number in range(batch):
            total = used + flat * vertex + np.floor((number + chosen - used + 0.5) * per_tie) * growth
            places[number] = int(min(variates[number] * total, used))
        for number in range(batch):
            read_ahead += pool[places[number]]
        for number in range(batch):
            variate = variates[number] * (used + flat * vertex)
            # Both are worked out, which is quicker than a branch that cannot be predicted.
            pooled = pool[np.uint64(int(min(variate, used)))]
            uniform = min(int((variate - used) * per_flat), vertex - 1)
            target = uniform + (pooled - uniform) * (variate < used)
            for earlier in range(np.uint64(used), np.uint64(chosen)):
                if pool[earlier] == target:
                    break
            else:
                pool[np.uint64(chosen)] = target
                chosen += 1
            if chosen == used + m:
                for place in range(chosen, chosen + own):
                    pool[place] = vertex
                used = chosen = chosen + own
                vertex += 1
    return read_ahead


@numba.njit(cache=True, nogil=True)
def log_probability(
    offsets: np.ndarray, weights: np.ndarray, totals: np.ndarray, scratch: np.ndarray
) -> float:
    """The log-probability of each step's set of targets, drawn one by one without replacement, in all.

    A step's targets have `weights[offsets[i]:offsets[i + 1]]`, out of `totals[i]` for all vertices. With r
    for a target's weight over the rest of the total, the probability is the integral over s > 0 of exp(-s)
    times the product of 1 - exp(-r s). When every r is small, two terms of its expansion are right to 1e-8.
    Otherwise it is summed over subsets, if `scratch` has a place for each, or else integrated.
    """
    result = 0.0
    for step in range(len(totals)):
        chosen = weights[offsets[step] : offsets[step + 1]]
        m, taken, squares = len(chosen), 0.0, 0.0
        for weight in chosen:
            taken, squares = taken + weight, squares + weight**2
        rest, middle = totals[step] - taken, totals[step] - taken / 2
        spread = (m + 1) * (m + 2) * squares / (24 * middle**2)
        if spread < 1e-4:
            product = rest / middle * (1 + spread)
            for place in range(m):
                product *= chosen[place] * (place + 1) / middle
                if product < 1e-200:
                    result, product = result + math.log(product), 1.0
            result += math.log(product)
        elif m < 32 and 1 << m <= len(scratch):
            result += _summed(chosen, rest, scratch)
        else:
            result += _integrated(chosen, rest, middle)
    return result


@numba.njit(nogil=True)
def _summed(chosen: np.ndarray, rest: float, probabilities: np.ndarray) -> float:
    """Sum over orders. Entry `subset` is the probability of drawing those targets last of all."""
    probabilities[0] = 1.0
    for subset in range(1, 1 << len(chosen)):
        ways, total = 0.0, rest
        for bit in range(len(chosen)):
            if subset >> bit & 1:
                ways, total = ways + chosen[bit] * probabilities[subset - (1 << bit)], total + chosen[bit]
        probabilities[subset] = ways / total
    return math.log(probabilities[(1 << len(chosen)) - 1])


@numba.njit(nogil=True)
def _integrated(chosen: np.ndarray, rest: float, middle: float) -> float:
    """The trapezoid rule in log s, outward from near the peak. `area` is in units of exp(`top`)."""
    m = len(chosen)
    width, centre = min(0.3, 0.7 / math.sqrt(m + 1)), math.log(max(1.0, (m + 1) * rest / middle))
    top, area = -math.inf, 0.0
    for direction in (1, -1):
        node, height = min(direction, 0), math.inf
        while height > top - 25:
            s = math.exp(centre + node * width)
            height = centre + node * width - s
            for weight in chosen:
                height += math.log(-math.expm1(-s * weight / rest))
            area = area * math.exp(min(0.0, top - height)) + math.exp(min(0.0, height - top))
            top, node = max(top, height), node + direction
    return top + math.log(area * width)


@numba.njit(cache=True, nogil=True)
def peel(offsets: np.ndarray, neighbours: np.ndarray, degrees: np.ndarray, order: np.ndarray) -> None:
    """Turn an order by degree into that of removal by least degree (Batagelj and Zaversnik 2003).

    `place` is each vertex's rank in the order, and `starts` the first rank of each degree. A vertex that
    loses a tie changes places with the first of its degree, and so becomes the last of the degree below.
    """
    place, starts = np.empty(len(order), np.int64), np.zeros(len(order) + 1, np.int64)
    for rank in range(len(order) - 1, -1, -1):
        place[order[rank]] = starts[degrees[order[rank]]] = rank
    for rank in range(len(order)):
        vertex = order[rank]
        for other in neighbours[offsets[vertex] : offsets[vertex + 1]]:
            degree = degrees[other]
            if degree > degrees[vertex]:
                front = starts[degree]
                displaced = order[front]
                order[place[other]], place[displaced] = displaced, place[other]
                order[front], place[other] = other, front
                if front == 0 or degrees[order[front - 1]] != degree - 1:
                    starts[degree - 1] = front
                starts[degree] += 1
                degrees[other] -= 1
