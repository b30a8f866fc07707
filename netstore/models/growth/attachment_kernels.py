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

    A vertex's weight is `flat` plus its number of places in the pool, so a draw takes constant time. Darts
    come in batches, and the places that they will hit are read ahead, together, which hides the wait for
    memory. The sum of those reads is returned only so that the compiler keeps them.
    """
    per_flat, per_tie, growth = 1 / flat if flat else 0.0, 1 / m, m + own + flat
    darts, places = np.empty(500), np.empty(500, np.uint64)
    vertex, chosen, read_ahead = count, used, 0
    while vertex < count + steps:
        batch = min(len(darts), (count + steps - vertex) * m - (chosen - used))
        for number in range(batch):
            darts[number] = rng.random()
        for number in range(batch):
            total = used + flat * vertex + np.floor((number + chosen - used + 0.5) * per_tie) * growth
            places[number] = int(min(darts[number] * total, used))
        for number in range(batch):
            read_ahead += pool[places[number]]
        for number in range(batch):
            dart = darts[number] * (used + flat * vertex)
            # Both are worked out, which is quicker than a branch that cannot be predicted.
            pooled = pool[np.uint64(int(min(dart, used)))]
            uniform = min(int((dart - used) * per_flat), vertex - 1)
            target = uniform + (pooled - uniform) * (dart < used)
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
def log_chance(
    offsets: np.ndarray, chosen: np.ndarray, totals: np.ndarray, counts: np.ndarray, delta: float
) -> float:
    """The log-probability of each step's set of targets, drawn one by one without replacement, in all.

    A step chooses vertices of the degrees `chosen[offsets[i]:offsets[i + 1]]` among `counts[i]` whose degrees
    add up to `totals[i]`. With r for a target's weight over the weight of all that were not chosen, the
    chance is the integral over s > 0 of exp(-s) times the product of 1 - exp(-r s). When every r is small,
    two terms of its expansion are right to 1e-8. Otherwise the trapezoid rule in log s gives it.
    """
    result = 0.0
    for step in range(len(totals)):
        first, last = offsets[step], offsets[step + 1]
        m, taken, squares = last - first, 0.0, 0.0
        for place in range(first, last):
            taken += chosen[place] + delta
            squares += (chosen[place] + delta) ** 2
        rest = totals[step] + counts[step] * delta - taken
        middle = rest + taken / 2
        spread = (m + 1) * (m + 2) * squares / (24 * middle**2)
        if spread < 1e-4:
            product = rest / middle * (1 + spread)
            for place in range(first, last):
                product *= (chosen[place] + delta) * (place - first + 1) / middle
                if product < 1e-200:
                    result, product = result + math.log(product), 1.0
            result += math.log(product)
            continue
        width, centre = min(0.3, 0.7 / math.sqrt(m + 1)), math.log(max(1.0, (m + 1) * rest / middle))
        top, area = -math.inf, 0.0
        for direction in (1, -1):
            node, height = min(direction, 0), math.inf
            while height > top - 25:
                s = math.exp(centre + node * width)
                height = centre + node * width - s
                for place in range(first, last):
                    height += math.log(-math.expm1(-s * (chosen[place] + delta) / rest))
                area = area * math.exp(min(0.0, top - height)) + math.exp(min(0.0, height - top))
                top, node = max(top, height), node + direction
        result += top + math.log(area * width)
    return result


@numba.njit(cache=True, nogil=True)
def peel(offsets: np.ndarray, neighbours: np.ndarray, degrees: np.ndarray, order: np.ndarray) -> None:
    """Turn an order by degree into that of removal by least degree (Batagelj and Zaversnik 2003)."""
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
