"""The compiled loop that toggles ties. `chain.Chain` makes its arrays.

It knows the events of `design`, and no term. It allocates nothing, so it runs without reference counting.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from netstore.core.compiling import UNCHECKED, kernel
from netstore.models.terms import design

#: What to do with a pair: propose it at random, toggle a given one, or only give its change statistics.
SAMPLE, TOGGLE, PROBE = range(3)

#: The moves of SAMPLE. The first two are each other's reverse, and one step chooses between them at random.
ANY_PAIR, ANY_TIE, REVERSE, TWO_PATH, LISTED = range(5)

#: A step's place in the cycle of moves is its number modulo this.
CYCLE_LENGTH = 8


def _record(kind: type, names: str) -> np.dtype:
    return np.dtype([(name, kind) for name in names.split()], align=True)


COUNTS = _record(np.int64, "ties locked pooled stamp random proposed")
ROW = _record(np.uint32, "start degree room")
LINK = _record(np.uint32, "vertex tie")
TIE = _record(np.uint32, "source target partners")
MARK = _record(np.int64, "stamp tie")
EVENT = np.dtype([("row", np.uint64), ("amount", np.float64)], align=True)


class Terms(NamedTuple):
    """A design, flattened. Each listed covariate is in compressed rows."""

    table: np.ndarray
    width: int
    triadic: bool
    pairwise: bool
    degrees: bool
    reciprocal: bool
    factors: np.ndarray
    gaps: np.ndarray
    powers: np.ndarray
    list_starts: np.ndarray
    list_targets: np.ndarray
    list_values: np.ndarray
    #: Each vertex's mode and the vertices of each mode. All are empty if there is one mode.
    modes: np.ndarray
    first_mode: np.ndarray
    second_mode: np.ndarray
    #: Whether the second mode can send ties too.
    both_ways: bool


class State(NamedTuple):
    """A graph. Row v is a stretch of the pool that links to v's targets, and row v + shift to its sources.

    The shift is 0 if the graph is undirected. The first `locked` ties are never dropped. The last three
    arrays are scratch: the links of one row by vertex, the ties that gain a partner, and the events.
    """

    counts: np.ndarray
    shift: int
    rows: np.ndarray
    pool: np.ndarray
    ties: np.ndarray
    totals: np.ndarray
    marks: np.ndarray
    touched: np.ndarray
    events: np.ndarray


_INNER: dict[str, Any] = UNCHECKED | {"no_cpython_wrapper": True, "forceinline": True}
_inlined = njit(**_INNER)


@_inlined
def _uniform(counter: int) -> np.float64:
    """The number in [0, 1) at this place in the SplitMix64 sequence (Steele, Lea and Flood 2014)."""
    z = np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@_inlined
def _propose(state: State, move: int, pairs: np.ndarray, random: int) -> tuple[int, int]:
    """A pair, or twice the same vertex if the move has none to offer."""
    counts, rows, ties = state.counts[0], state.rows, state.ties
    u, v, i, j = _uniform(random), _uniform(random + 1), 0, 0
    if move == ANY_PAIR:
        i, j = int(u * len(state.marks)), int(v * len(state.marks))
    elif move == LISTED:
        # One place more than there are pairs, or the number of ties could be tied to the step's parity.
        place = int(u * (len(pairs) + 1))
        if place < len(pairs):
            i, j = pairs[place] >> 32, pairs[place] & 0xFFFFFFFF
    elif move == ANY_TIE:
        if counts.ties > counts.locked:
            tie = ties[counts.locked + int(u * (counts.ties - counts.locked))]
            i, j = tie.source, tie.target
    elif counts.ties:
        place = int(u * 2 * counts.ties)
        tie = ties[place >> 1]
        i, j = tie.target, tie.source
        if move == TWO_PATH:
            swap = (i ^ j) * (place & 1)
            i, middle = i ^ swap, j ^ swap
            outgoing = rows[middle].degree
            place = int(v * (outgoing + (rows[middle + state.shift].degree if state.shift else 0)))
            if place >= outgoing:
                middle, place = middle + state.shift, place - outgoing
            j = state.pool[rows[middle].start + place].vertex
    return i, j


@_inlined
def _across_modes(terms: Terms, directed: bool, move: int, i: int, j: int, random: int) -> tuple[int, int]:
    """Keep a proposal to the possible pairs of a two-mode graph. A uniform pair is drawn from those alone."""
    if move == ANY_PAIR:
        place = int(_uniform(random + 1) * len(terms.second_mode) * (1 + terms.both_ways))
        i = terms.first_mode[int(_uniform(random) * len(terms.first_mode))]
        j = terms.second_mode[place % len(terms.second_mode)]
        return (j, i) if place >= len(terms.second_mode) else (i, j)
    backward = terms.modes[i] and directed and not terms.both_ways
    return (i, i) if terms.modes[i] == terms.modes[j] or backward else (i, j)


@_inlined
def _mark(state: State, row: int) -> int:
    """Note the links of a row, under a new stamp."""
    counts, links = state.counts[0], state.rows[row]
    counts.stamp += 1
    stamp = counts.stamp
    for place in range(links.start, links.start + links.degree):
        link = state.pool[place]
        mark = state.marks[link.vertex]
        mark.stamp, mark.tie = stamp, link.tie
    return stamp


@_inlined
def _note(events: np.ndarray, found: int | np.int64, row: int | np.int64, amount: float) -> int:
    """Add an event to the list. Constants come as int64, or numba would compile this once for each."""
    event = events[np.uint64(found)]
    event.row, event.amount = row, amount
    return int(found) + 1


@_inlined
def _pair_events(terms: Terms, events: np.ndarray, i: int, j: int) -> int:
    """The events of a tie that do not depend on the other ties."""
    found = _note(events, np.int64(0), design.SEND * terms.width + i, 1.0)
    found = _note(events, found, design.RECEIVE * terms.width + j, 1.0)
    for k in range(len(terms.factors)):
        same = terms.factors[k, i] == terms.factors[k, j]
        found = _note(events, found, (design.MATCH + k) * terms.width + i, 1.0 * same)
    for k in range(len(terms.gaps)):
        gap, power = abs(terms.gaps[k, i] - terms.gaps[k, j]), terms.powers[k]
        found = _note(events, found, design.COVARIATE + k, gap if power == 1 else gap**power)
    for k in range(len(terms.list_starts)):
        low, end = terms.list_starts[k, i], terms.list_starts[k, i + 1]
        high = end
        while low < high:
            middle = (low + high) >> 1
            low, high = (middle + 1, high) if terms.list_targets[middle] < j else (low, middle)
        if low < end and terms.list_targets[low] == j:
            found = _note(events, found, design.COVARIATE + len(terms.gaps) + k, terms.list_values[low])
    return found


@_inlined
def _triads(state: State, i: int, j: int) -> tuple[int, int, int]:
    """A tie's partners, its cycles, and how many other ties it gives a partner. The row of i is marked.

    Directed, a third vertex k can stand in four ways: i->k->j is a partner; i->k<-j gives i->k one;
    i<-k->j gives k->j one; and i<-k<-j closes a cycle. Undirected, it does all that at once.
    """
    stamp, shift = state.counts[0].stamp, state.shift
    partners = cycles = touched = 0
    for way in range(4 if shift else 1):
        if way == 2:
            stamp = _mark(state, i + shift)
        links, met = state.rows[j + shift * (1 - (way & 1))], 0
        for place in range(links.start, links.start + links.degree):
            link = state.pool[place]
            mark = state.marks[link.vertex]
            # Written always and kept on a hit, which is quicker than a branch that cannot be predicted.
            hit = int(mark.stamp == stamp)
            met += hit
            state.touched[np.uint64(touched)] = mark.tie
            touched += hit * (way == 1 or shift == 0)
            state.touched[np.uint64(touched)] = link.tie
            touched += hit * (way == 2 or shift == 0)
        partners, cycles = met if way == 0 else partners, met
    return partners, cycles, touched


@_inlined
def _pair_rises(state: State, width: int, found: int, i: int, j: int, present: int) -> int:
    """Add an event for each pair that gains a partner: i with a target of j, and j with a source of i.

    No table of pairs is kept, so each one's partners are counted afresh.
    """
    shift = state.shift
    for side in range(2):
        end, middle = (j, i) if side else (i, j)
        onward, back = (shift, 0) if side else (0, shift)
        stamp, links = _mark(state, end + onward), state.rows[middle + onward]
        for place in range(links.start, links.start + links.degree):
            other = state.pool[place].vertex
            if other != end:
                theirs, partners = state.rows[other + back], -present
                for link in range(theirs.start, theirs.start + theirs.degree):
                    partners += state.marks[state.pool[link].vertex].stamp == stamp
                found = _note(state.events, found, design.PAIR_RISE * width + partners, 1.0)
    return found


@_inlined
def _link(state: State, row: int, vertex: int, tie: int) -> None:
    """Add a link. A full row moves to the end of the pool, with twice the room."""
    counts, links, pool = state.counts[0], state.rows[row], state.pool
    if links.degree == links.room:
        for k in range(links.degree):
            pool[counts.pooled + k] = pool[links.start + k]
        links.start, links.room = counts.pooled, 2 * links.degree + 4
        counts.pooled += links.room
    link = pool[links.start + links.degree]
    link.vertex, link.tie = vertex, tie
    links.degree += 1


@_inlined
def _unlink(state: State, row: int, tie: int) -> None:
    links = state.rows[row]
    place = np.uint64(links.start)
    while state.pool[place].tie != tie:
        place += np.uint64(1)
    links.degree -= 1
    state.pool[place] = state.pool[links.start + links.degree]


@_inlined
def _toggle(state: State, i: int, j: int, tie: int, partners: int) -> None:
    """Add the tie i, j if its number is negative, and otherwise drop it and give its number to the last."""
    counts, ties, shift = state.counts[0], state.ties, state.shift
    if tie < 0:
        _link(state, i, j, counts.ties)
        _link(state, j + shift, i, counts.ties)
        new = ties[counts.ties]
        new.source, new.target, new.partners = i, j, partners
        counts.ties += 1
        return
    _unlink(state, i, tie)
    _unlink(state, j + shift, tie)
    counts.ties -= 1
    if tie < counts.ties:
        ties[tie] = ties[counts.ties]
        for row in (np.int64(ties[tie].source), ties[tie].target + shift):
            place = np.uint64(state.rows[row].start)
            while state.pool[place].tie != counts.ties:
                place += np.uint64(1)
            state.pool[place].tie = tie


@kernel
def advance(
    terms: Terms,
    state: State,
    mode: int,
    step: int,
    steps: int,
    interval: int,
    limit: int,
    pairs: np.ndarray,
    moves: np.ndarray,
    weights: np.ndarray,
    out: np.ndarray,
) -> int:
    """Go from `step` to `steps`, and write the statistics to `out` after every `interval` steps.

    Returns the number of steps done, which falls short if the ties reach `limit` or the pool is nearly full.
    """
    counts, rows, events, totals = state.counts[0], state.rows, state.events, state.totals
    n, shift, width = len(state.marks), state.shift, terms.width
    area, wait = n * n / (1.0 if shift else 2.0), interval - step % interval
    if len(terms.modes):
        area = len(terms.first_mode) * len(terms.second_mode) * (1.0 + terms.both_ways)
    while step < steps and counts.ties < limit and counts.pooled + 4 * n + 16 < len(state.pool):
        random, move = counts.random + 4 * step, moves[step & (CYCLE_LENGTH - 1)]
        if mode == SAMPLE:
            move += move == ANY_PAIR and _uniform(random + 2) < 0.5
            i, j = _propose(state, move, pairs, random)
            if len(terms.modes):
                i, j = _across_modes(terms, shift > 0, move, i, j, random)
        else:
            i, j = pairs[step] >> 32, pairs[step] & 0xFFFFFFFF
        present, tie = 0, -1
        if i != j:
            stamp = _mark(state, i)
            present = int(state.marks[j].stamp == stamp)
            tie = present * (state.marks[j].tie + 1) - 1

        if i != j and not (mode == SAMPLE and np.uint64(tie) < np.uint64(counts.locked)):
            # The events that adding the tie would set off, were it absent.
            found, partners, touched = _pair_events(terms, events, i, j), 0, 0
            if terms.degrees:
                sent, received = rows[i].degree - present, rows[j + shift].degree - present
                found = _note(events, found, design.OUT * width + sent, 1.0)
                found = _note(events, found, design.INTO * width + received, 1.0)
                if shift:
                    sent, received = sent + rows[i + shift].degree, received + rows[j].degree
                found = _note(events, found, np.int64(design.TIED), 1.0 * (sent == 0) + (received == 0))
            if terms.triadic:
                partners, cycles, touched = _triads(state, i, j)
                found = _note(events, found, design.PARTNERS * width + partners, 1.0)
                found = _note(events, found, np.int64(design.CYCLE), 1.0 * cycles)
                for k in range(touched):
                    before = state.ties[state.touched[k]].partners - present
                    found = _note(events, found, design.TIE_RISE * width + before, 1.0)
            if terms.reciprocal:
                stamp = counts.stamp if terms.triadic else _mark(state, i + shift)
                found = _note(events, found, np.int64(design.MUTUAL), 1.0 * (state.marks[j].stamp == stamp))
            if terms.pairwise:
                found = _pair_rises(state, width, found, i, j, present)

            sign, accept = 1 - 2 * present, mode == TOGGLE
            if mode == SAMPLE:
                gain = 0.0
                for k in range(found):
                    gain += weights[events[k].row] * events[k].amount
                # The probabilities of proposing the way there and the way back, up to one factor.
                there, back = 1.0, 1.0
                if move <= ANY_TIE:
                    free = counts.ties - counts.locked + 1 - present
                    there, back = free + area * present, free + area * (1 - present)
                elif move != LISTED:
                    there, back = counts.ties + sign, counts.ties
                accept = _uniform(random + 3) * there < back * np.exp(sign * gain)
                counts.proposed += 1
            if accept or mode == PROBE:
                for column in range(len(totals)):
                    change = 0.0
                    for k in range(found):
                        change += terms.table[events[k].row, column] * events[k].amount
                    totals[column] = totals[column] + sign * change if accept else change
            if accept:
                for k in range(touched):
                    state.ties[state.touched[k]].partners += sign
                _toggle(state, i, j, tie, partners)

        step, wait = step + 1, wait - 1
        if wait == 0:
            wait = interval
            for column in range(len(totals)):
                out[step // interval - 1, column] = totals[column]
    return step
