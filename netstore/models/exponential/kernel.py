"""The compiled loop that toggles ties. `chain.Chain` owns its arrays and describes them.

It is one function, so that it compiles once and holds everything in registers. It allocates nothing, and so
runs without numba's reference counting.
"""

import numpy as np
from numba import njit

from netstore.models.exponential.design import (
    COVARIATE,
    CYCLE,
    INTO,
    MATCH,
    MUTUAL,
    OUT,
    PARTNERS,
    RECEIVE,
    RISE,
    SEND,
    TIED,
)

#: What to do with a pair: propose it at random, toggle a given one, or only give its change statistics.
SAMPLE, TOGGLE, PROBE = range(3)

#: The entries of `counters`.
TIES, LOCKED, POOL_USED, STAMP, RANDOM, PROPOSED, ACCEPTED = range(7)

#: The columns of `rows` (a list of neighbours in the pool), of `pool`, and of `ties`.
START, DEGREE, ROOM = range(3)
NEIGHBOUR, TIE = range(2)
SOURCE, TARGET, SHARED = range(3)


@njit(cache=True, _nrt=False)
def _uniform(counter: int) -> float:
    """The number in [0, 1) at this place in the SplitMix64 sequence (Steele, Lea and Flood 2014)."""
    z = np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53  # type: ignore[return-value]


@njit(cache=True, nogil=True, _nrt=False, error_model="numpy")
def advance(
    mode: int,
    first: int,
    steps: int,
    interval: int,
    limit: int,
    pairs: np.ndarray,
    moves: np.ndarray,
    out: np.ndarray,
    weights: np.ndarray,
    table: np.ndarray,
    width: int,
    shift: int,
    triadic: bool,
    degrees: bool,
    factors: np.ndarray,
    gaps: np.ndarray,
    powers: np.ndarray,
    list_starts: np.ndarray,
    list_targets: np.ndarray,
    list_values: np.ndarray,
    counters: np.ndarray,
    rows: np.ndarray,
    pool: np.ndarray,
    ties: np.ndarray,
    totals: np.ndarray,
    marks: np.ndarray,
    touched: np.ndarray,
    events: np.ndarray,
    amounts: np.ndarray,
) -> int:
    """Take steps `first` to `steps`, and write the statistics to `out` after every `interval` of them.

    Returns the number of steps done, which falls short if the ties reach `limit` or the pool is nearly full.
    """
    n, directed = len(marks), shift > 0
    count, locked, random, stamp = counters[TIES], counters[LOCKED], counters[RANDOM], counters[STAMP]
    area = n * n / (1.0 if directed else 2.0)
    step, wait = first, interval - first % interval
    while step < steps and count < limit and counters[POOL_USED] + 4 * n + 16 < len(pool):
        # Choose a pair i, j. A step that chooses none has i == j.
        i = j = 0
        kind, u, v = _uniform(random), _uniform(random + 1), _uniform(random + 2)
        random += 4
        if mode != SAMPLE or kind >= moves[3]:
            place = step if mode != SAMPLE else int(u * (len(pairs) + 1))
            if place < len(pairs):
                i, j = pairs[place] >> 32, pairs[place] & 0xFFFFFFFF
        elif kind < moves[0]:
            i, j = int(u * n), int(v * n)
        elif kind < moves[1]:
            if count > locked:
                place = locked + int(u * (count - locked))
                i, j = ties[place, SOURCE], ties[place, TARGET]
        elif count > 0:
            place = int(u * 2 * count)
            if kind < moves[2]:
                i, j = ties[place >> 1, TARGET], ties[place >> 1, SOURCE]
            else:
                i, middle = ties[place >> 1, place & 1], ties[place >> 1, 1 - (place & 1)]
                outgoing = rows[middle, DEGREE]
                place = int(v * (outgoing + (rows[middle + shift, DEGREE] if directed else 0)))
                if place >= outgoing:
                    middle, place = middle + shift, place - outgoing
                j = pool[rows[middle, START] + place, NEIGHBOUR]

        tie = -1
        row, wanted = (i, j) if rows[i, DEGREE] <= rows[j + shift, DEGREE] else (j + shift, i)
        for place in range(rows[row, START], rows[row, START] + rows[row, DEGREE]):
            if pool[place, NEIGHBOUR] == wanted:
                tie = pool[place, TIE]
        present = int(tie >= 0)

        if i != j and not (mode == SAMPLE and 0 <= tie < locked):
            # List the events that adding the tie would set off if it were absent.
            events[0], events[1], amounts[0], amounts[1] = SEND * width + i, RECEIVE * width + j, 1.0, 1.0
            found, changed, shared = 2, 0, 0
            for k in range(len(factors)):
                events[found], amounts[found] = (MATCH + k) * width + i, factors[k, i] == factors[k, j]
                found += 1
            for k in range(len(gaps)):
                gap = abs(gaps[k, i] - gaps[k, j])
                events[found], amounts[found] = COVARIATE + k, gap if powers[k] == 1 else gap ** powers[k]
                found += 1
            for k in range(len(list_starts)):
                low, high = list_starts[k, i], list_starts[k, i + 1]
                while low < high:
                    place = (low + high) >> 1
                    low, high = (place + 1, high) if list_targets[place] < j else (low, place)
                if low < list_starts[k, i + 1] and list_targets[low] == j:
                    events[found], amounts[found] = COVARIATE + len(gaps) + k, list_values[low]
                    found += 1
            if directed:
                for place in range(rows[j, START], rows[j, START] + rows[j, DEGREE]):
                    if pool[place, NEIGHBOUR] == i:
                        events[found], amounts[found] = MUTUAL, 1.0
                        found += 1
            if degrees:
                sent, received = rows[i, DEGREE] - present, rows[j + shift, DEGREE] - present
                events[found], amounts[found] = OUT * width + sent, 1.0
                events[found + 1], amounts[found + 1] = INTO * width + received, 1.0
                if directed:
                    sent, received = sent + rows[i + shift, DEGREE], received + rows[j, DEGREE]
                events[found + 2], amounts[found + 2] = TIED, int(sent == 0) + int(received == 0)
                found += 3
            if triadic:
                # Directed, the third vertex k of a triad can stand in four ways: i->k->j gives the tie a
                # partner; i->k<-j gives i->k one; i<-k->j gives k->j one; and i<-k<-j closes a cycle.
                cycles = 0
                for way in range(4 if directed else 1):
                    mine, theirs = i + shift * (way >> 1), j + shift * (1 - (way & 1))
                    if way & 1 == 0:
                        stamp += 1
                        for place in range(rows[mine, START], rows[mine, START] + rows[mine, DEGREE]):
                            marks[pool[place, NEIGHBOUR], 0] = stamp
                            marks[pool[place, NEIGHBOUR], 1] = pool[place, TIE]
                    for place in range(rows[theirs, START], rows[theirs, START] + rows[theirs, DEGREE]):
                        if marks[pool[place, NEIGHBOUR], 0] == stamp:
                            shared += way == 0
                            cycles += way == 3 or not directed
                            if way == 1 or not directed:
                                touched[changed] = marks[pool[place, NEIGHBOUR], 1]
                                changed += 1
                            if way == 2 or not directed:
                                touched[changed] = pool[place, TIE]
                                changed += 1
                for k in range(changed):
                    events[found + k] = RISE * width + ties[touched[k], SHARED] - present
                    amounts[found + k] = 1.0
                found += changed + 2
                events[found - 2], amounts[found - 2] = PARTNERS * width + shared, 1.0
                events[found - 1], amounts[found - 1] = CYCLE, cycles

            sign, accept = 1 - 2 * present, mode == TOGGLE
            if mode == SAMPLE:
                gain = 0.0
                for k in range(found):
                    gain += weights[events[k]] * amounts[k]
                # The chance of proposing the way back, over the chance of this proposal.
                ratio = 1.0
                if kind < moves[1]:
                    free = count - locked
                    ratio = free / (free + area) if present else 1 + area / (free + 1)
                elif kind < moves[3]:
                    ratio = count / (count + sign)
                accept = _uniform(random - 1) < ratio * np.exp(sign * gain)
                counters[PROPOSED] += 1
                counters[ACCEPTED] += accept
            elif mode == PROBE:
                sign = 1
                for column in range(len(totals)):
                    totals[column] = 0.0

            if accept or mode == PROBE:
                for column in range(len(totals)):
                    change = 0.0
                    for k in range(found):
                        change += table[events[k], column] * amounts[k]
                    totals[column] += sign * change
            if accept:
                for k in range(changed):
                    ties[touched[k], SHARED] += sign
                count += sign
                for end in range(2):
                    row, other = (i, j) if end == 0 else (j + shift, i)
                    start, degree = rows[row, START], rows[row, DEGREE]
                    rows[row, DEGREE] += sign
                    if present:
                        place = start
                        while pool[place, TIE] != tie:
                            place += 1
                        pool[place, NEIGHBOUR] = pool[start + degree - 1, NEIGHBOUR]
                        pool[place, TIE] = pool[start + degree - 1, TIE]
                        continue
                    if degree == rows[row, ROOM]:
                        old, start = start, counters[POOL_USED]
                        rows[row, START], rows[row, ROOM] = start, 2 * degree + 4
                        counters[POOL_USED] += 2 * degree + 4
                        for k in range(degree):
                            pool[start + k, NEIGHBOUR] = pool[old + k, NEIGHBOUR]
                            pool[start + k, TIE] = pool[old + k, TIE]
                    pool[start + degree, NEIGHBOUR], pool[start + degree, TIE] = other, count - 1
                if not present:
                    ties[count - 1, SOURCE], ties[count - 1, TARGET], ties[count - 1, SHARED] = i, j, shared
                elif tie < count:
                    # The last tie takes the number of the one that went.
                    for k in range(3):
                        ties[tie, k] = ties[count, k]
                    for end in range(2):
                        place = rows[ties[tie, end] + end * shift, START]
                        while pool[place, TIE] != count:
                            place += 1
                        pool[place, TIE] = tie

        step, wait = step + 1, wait - 1
        if wait == 0:
            wait = interval
            for column in range(len(totals)):
                out[step // interval - 1, column] = totals[column]
    counters[TIES], counters[RANDOM], counters[STAMP] = count, random, stamp
    return step
