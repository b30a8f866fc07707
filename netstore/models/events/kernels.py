"""The compiled loops: recording an event, listing a risk set, and the value of each term.

Fitting, prediction and simulation all go through `_list_choice`, so a term is defined once. The loops share a
file because numba's cache does not notice a change to a function in another.
"""

import math
from typing import Any

import numpy as np
from numba import njit

from netstore.models.events import layout as at
from netstore.models.events.layout import NEWCOMER, Choices, Events, Listing, Rules, Sampling, State

# No loop allocates, so reference counting is turned off: for this many arrays it would cost more than the
# work.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_entry: Any = njit(cache=True, nogil=True, **_OPTIONS)
_inner: Any = njit(**dict[str, Any](_OPTIONS, no_cpython_wrapper=True))

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_NO_CASE = np.int64(-2)
#: Marks a candidate in `State.scratch`, and is too small to alter a sum.
_LISTED = 1e-300


@_inner
def _mix(bits: np.uint64) -> np.uint64:
    """The output function of SplitMix64 (Steele, Lea and Flood 2014)."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@_inner
def _uniform(random: np.ndarray) -> float:
    random[0] += _GOLDEN
    return np.int64(_mix(random[0]) >> np.uint64(11)) / 2.0**53


@_inner
def _slot(slots: np.ndarray, ends: np.ndarray, low: int, high: int) -> int:
    """The slot that holds the half-edge from `low` to `high`, or the empty one where it belongs."""
    mask = len(slots) - 1
    slot = np.int64(_mix(np.uint64(low << 32 | high)) >> np.uint64(1)) & mask
    while slots[slot] and (ends[slots[slot]] != high or ends[slots[slot] + 1] != low):
        slot = (slot + 1) & mask
    return int(slot)


@_inner
def _half_edge(slots: np.ndarray, ends: np.ndarray, i: int, j: int) -> int:
    found = slots[_slot(slots, ends, min(i, j), max(i, j))]
    return found + (i > j) if found else 0


@_entry
def rehash(slots: np.ndarray, ends: np.ndarray, half_edges: int) -> None:
    """Fill an empty hash table."""
    for h in range(2, half_edges, 2):
        slots[_slot(slots, ends, np.int64(ends[h + 1]), np.int64(ends[h]))] = h


# Recording events.


@_inner
def _meet(s: State, i: int, j: int) -> int:
    """Make two vertices each other's latest partner. Returns the half-edge from `i` to `j`."""
    slot = _slot(s.slots, s.ends, min(i, j), max(i, j))
    new = s.slots[slot] == 0
    if new:
        h = s.slots[slot] = s.counters[at.HALF_EDGES]
        s.ends[h], s.ends[h + 1] = max(i, j), min(i, j)
        s.counters[at.HALF_EDGES] += 2
    forward = s.slots[slot] + (i > j)
    for side in range(2 * (i != j)):
        h = forward ^ side
        v, partner = s.ends[h ^ 1], s.ends[h]
        degree = s.degree[v]
        if new:
            if degree & (degree - 1) == 0:  # The block is full, so it moves to one of twice the size.
                free = s.counters[at.ADJACENCY]
                for k in range(degree):
                    s.adjacency[free + k] = s.adjacency[s.start[v] + k]
                s.start[v] = free
                s.counters[at.ADJACENCY] += max(2 * degree, 1)
            s.adjacency[s.start[v] + degree] = h
            s.degree[v] += 1
            s.activity[3 * v + at.EITHER, -1] += 1
        moving = partner
        for k in range(min(s.degree[v], at.LATEST)):
            moving, s.latest[v, k] = s.latest[v, k], moving
            if moving == partner:
                break
    s.pairs[forward, -1] += 1
    s.pairs[forward ^ (i != j), -1] = s.pairs[forward, -1]
    return forward


@_inner
def _add(
    table: np.ndarray, row: int, turn: float, decays: np.ndarray, which: np.ndarray, events: Events, e: int
) -> None:
    """Decay a row's counts to event `e`, and add it. With a `turn` of 0, the row counts its own turns."""
    time, first = events.times[e], table[row, at.COUNT] == 0
    if first:
        table[row, at.FIRST_TIME] = table[row, at.LAST_TIME] = time
    elapsed = time - table[row, at.LAST_TIME]
    turn = turn if turn else table[row, at.TURN] + (first or elapsed > 0)
    for k in range(len(decays)):
        exponent = decays[k] * (elapsed if decays[k] >= 0 else table[row, at.TURN] - turn)
        kept = math.exp(-exponent) if 0 < exponent < 40 else exponent < 40
        table[row, at.COUNT + k] = table[row, at.COUNT + k] * kept + events.amounts[which[k], e]
    table[row, at.LAST_TIME], table[row, at.TURN] = time, turn


@_inner
def _has_room(s: State, size: int) -> bool:
    """Whether the arrays can hold one more interaction of this size."""
    return s.counters[at.HALF_EDGES] + size * size <= len(s.ends)


@_inner
def _record(s: State, rules: Rules, events: Events, e: int) -> None:
    """Add event `e` to the state."""
    begin, end = events.offsets[e], events.offsets[e + 1]
    for b in range(begin, end):
        j = np.int64(events.members[b])
        new = s.activity[3 * j + at.EITHER, at.COUNT] == 0
        s.totals[at.NEWCOMER_SHARE] += at.NEWCOMER_SMOOTHING * (new - s.totals[at.NEWCOMER_SHARE])
        if not s.at_risk[j]:
            s.at_risk[j] = True
            s.population[s.counters[at.AT_RISK + s.mode[j]], s.mode[j]] = j
            s.counters[at.AT_RISK + s.mode[j]] += 1
        position = s.counters[at.MEMBERS]
        for k, width in enumerate((at.SHORT_WINDOW, at.LONG_WINDOW)):
            if position >= width:
                s.in_window[s.window[(position - width) % at.LONG_WINDOW], k] -= 1
            s.in_window[j, k] += 1
        s.window[position % at.LONG_WINDOW] = j
        s.counters[at.MEMBERS] += 1
        _add(s.activity, 3 * j + at.EITHER, 0.0, s.decays, s.amounts, events, e)
        for a in range(max(begin, b - 1) if rules.kind == at.PATH else begin, b):
            i = np.int64(events.members[a])
            forward = _meet(s, i, j)
            if rules.directed and rules.kind == at.HYPEREDGE and a > begin:
                continue
            for side in range(1 if rules.directed or i == j else 2):
                h = forward ^ side
                sent, received = 3 * s.ends[h ^ 1] + at.SENT, 3 * s.ends[h] + at.RECEIVED
                if s.pairs[h, at.COUNT] == 0:
                    s.activity[sent, -1] += 1
                    s.activity[received, -1] += 1
                _add(s.activity, sent, 0.0, s.decays, s.amounts, events, e)
                _add(s.activity, received, 0.0, s.decays, s.amounts, events, e)
                _add(s.pairs, h, s.activity[sent, at.TURN], s.decays, s.amounts, events, e)
    s.totals[at.PREVIOUS_TIME] = events.times[e]
    s.totals[at.EVENTS] += events.amounts[0, e]


# The terms.


@_inner
def _count(table: np.ndarray, row: int, term: np.void, elapsed: float) -> float:
    """The count that a term reads, decayed for so long."""
    count = table[row, term["column"]]
    if term["scale"] == at.BINARY:
        count = 1.0 * (count > 0)
    if count == 0 or term["rate"] == 0:
        return count
    exponent = abs(term["rate"]) * elapsed
    return count * math.exp(-exponent) if exponent < 40 else 0.0


@_inner
def _scaled(count: float, scale: int, events: float) -> float:
    if scale == at.LOG and count != 0:
        return math.copysign(math.log(1 + abs(count)), count)
    return count / max(events, 1.0) if scale == at.PROPORTION else count


@_inner
def _row_terms(s: State, term: np.void, time: float, out: Listing, t: int, low: int, high: int) -> None:
    """A count, or a function of the time since the last or the first event, of a pair or a vertex."""
    of, kind, scale, direction, span = (
        term["of"],
        term["kind"],
        term["scale"],
        term["first"],
        abs(term["rate"]),
    )
    table = s.pairs if of == at.DYAD else s.activity
    vertices = out.source if of == at.SENDER else out.target
    previous, value = -9, 0.0
    for c in range(low, high):
        if of == at.DYAD:
            row = out.half_edge[c] ^ (direction * (out.source[c] != out.target[c]))
        else:
            row = 3 * vertices[c] + direction
        if row != previous:
            previous = row
            elapsed = time - table[row, at.FIRST_TIME if kind == at.AGE else at.LAST_TIME]
            if term["rate"] < 0:
                elapsed = s.activity[3 * out.source[c] + at.SENT, at.TURN] - table[row, at.TURN]
            if kind == at.VOLUME:
                count = _count(table, row, term, elapsed)
                count = max(count - term["second"], 0.0) if term["second"] else count
                value = _scaled(count, scale, s.totals[at.EVENTS])
            elif table[row, at.COUNT] == 0:
                value = 0.0
            elif scale == at.WITHIN:
                value = 1.0 * (elapsed <= span)
            elif scale == at.DECAY:
                value = math.exp(-elapsed / span)
            else:
                value = math.log(1 + elapsed / span) if scale == at.LOG else span / (span + elapsed)
        out.values[t, c] = value


@_inner
def _leg(pairs: np.ndarray, h: int, direction: int, term: np.void, time: float) -> float:
    """One step of a two-path. A step in either direction counts 1."""
    if direction == at.EITHER:
        return 1.0 * (h > 0)
    return _count(pairs, h ^ direction, term, time - pairs[h ^ direction, at.LAST_TIME])


@_inner
def _two_paths(s: State, term: np.void, time: float, out: Listing, t: int, low: int, high: int) -> None:
    """Sum the smaller of two counts over the vertices between the sender and each candidate.

    Walking out from the sender serves all candidates at once. Past hubs, each candidate by itself is quicker.
    """
    i, first, second = np.int64(out.source[low]), term["first"], term["second"]
    spent = 0
    for c in range(low, high):
        spent += 4 * min(s.degree[i], s.degree[out.target[c]])
        s.scratch[out.target[c]] = _LISTED
    for k in range(s.start[i], s.start[i] + s.degree[i]):
        spent -= s.degree[s.ends[s.adjacency[k]]]
        if spent < 0:
            break
    for k in range(s.start[i], s.start[i] + s.degree[i] * (spent >= 0)):
        middle, near = s.ends[s.adjacency[k]], _leg(s.pairs, np.int64(s.adjacency[k]), first, term, time)
        for m in range(s.start[middle], s.start[middle] + s.degree[middle] * (near != 0)):
            h = np.int64(s.adjacency[m])
            if s.scratch[s.ends[h]] != 0:
                s.scratch[s.ends[h]] += min(near, _leg(s.pairs, h, second, term, time))
    for c in range(low, high):
        j = np.int64(out.target[c])
        total, fewer = s.scratch[j] - _LISTED, i if s.degree[i] < s.degree[j] else j
        for k in range(s.start[fewer], s.start[fewer] + s.degree[fewer] * (spent < 0)):
            between = np.int64(s.ends[s.adjacency[k]])
            if between != i and between != j:
                near = _leg(s.pairs, _half_edge(s.slots, s.ends, i, between), first, term, time)
                if near != 0:
                    far = _leg(s.pairs, _half_edge(s.slots, s.ends, between, j), second, term, time)
                    total += min(near, far)
        out.values[t, c] = _scaled(total, term["scale"], s.totals[at.EVENTS])
    for c in range(low, high):
        s.scratch[out.target[c]] = 0.0


@_inner
def _latest_walks(s: State, term: np.void, out: Listing, t: int, low: int, high: int) -> None:
    """Count walks of two or three steps from the sender to each candidate, through latest partners only."""
    i, steps, width = out.source[low], term["first"], term["second"]
    for sign in (1.0, -1.0):
        for k in range(min(s.degree[i], width)):
            partner = s.latest[i, k]
            if steps == 2:
                s.scratch[partner] += sign
            for m in range(min(s.degree[partner], width) * (steps == 3)):
                s.scratch[s.latest[partner, m]] += sign * (s.latest[partner, m] != i)
        for c in range(low, high if sign > 0 else low):
            j, total = out.target[c], 0.0
            for k in range(min(s.degree[j], width)):
                total += s.scratch[s.latest[j, k]]
            out.values[t, c] = _scaled(total, term["scale"], s.totals[at.EVENTS])


@_inner
def _rank(s: State, term: np.void, i: int, j: int, h: int) -> float:
    """One over the rank of `j` among the latest targets, sources or partners of `i`. Ties share the best."""
    direction, later = term["first"], 0
    if direction == at.EITHER:
        for k in range(min(s.degree[i], at.LATEST)):
            if s.latest[i, k] == j:
                return 1 / (1 + k)
        return 0.0
    if i == j or s.pairs[h ^ direction, at.COUNT] == 0:
        return 0.0
    last = s.pairs[h ^ direction, at.LAST_TIME]
    for k in range(s.start[i], s.start[i] + s.degree[i]):
        other = s.adjacency[k] ^ direction
        later += (s.pairs[other, at.COUNT] > 0) & (s.pairs[other, at.LAST_TIME] > last)
    return 1 / (1 + later)


@_inner
def _just_now(table: np.ndarray, row: int, time: float) -> bool:
    return table[row, at.COUNT] > 0 and table[row, at.LAST_TIME] == time


@_inner
def _pair_terms(
    s: State, term: np.void, given: np.ndarray, out: Listing, t: int, low: int, high: int
) -> None:
    """Every other kind of term."""
    kind, first, second, column = term["kind"], term["first"], term["second"], term["column"]
    before = s.totals[at.PREVIOUS_TIME]
    for c in range(low, high):
        i, j, h = np.int64(out.source[c]), np.int64(out.target[c]), np.int64(out.half_edge[c])
        own, value = i if term["of"] == at.SENDER else j, 0.0
        if kind == at.SAME:
            value = 1.0 * (s.attributes[i, column] == s.attributes[j, column])
        elif kind == at.DIFFERENCE:
            value = abs(s.attributes[i, column] - s.attributes[j, column])
        elif kind == at.ATTRIBUTE:
            value = s.attributes[own, column]
        elif kind == at.NEW and own == NEWCOMER:
            seen = s.counters[at.AT_RISK] + s.counters[at.AT_RISK + 1]
            value = (1.0, math.log(1 + seen), math.log(s.totals[at.NEWCOMER_SHARE] + 1e-3))[first]
        elif kind == at.RANK and h:
            value = _rank(s, term, j if second else i, i if second else j, h)
        elif kind == at.SHIFT and s.totals[at.EVENTS]:
            # Each end has the role that it had in the previous event, where EITHER means none.
            value = 1.0
            for v, role in ((i, first), (j, second)):
                value *= _just_now(s.activity, 3 * v + role, before) != (role == at.EITHER)
            if first + second == at.SENT + at.RECEIVED:
                value = 1.0 * _just_now(s.pairs, h ^ (first * (i != j)), before)
        elif kind == at.SUBSETS and j != NEWCOMER:
            for member in given:
                together = s.pairs[_half_edge(s.slots, s.ends, np.int64(member), j), -1]
                value += (min(together, 1.0) if term["scale"] == at.BINARY else together) / len(given)
            value = _scaled(value, term["scale"], s.totals[at.EVENTS])
        elif kind == at.TIE:
            left, right, key = first, second, i << 32 | j
            while left < right:
                middle = (left + right) // 2
                left, right = (middle + 1, right) if s.tie_keys[middle] < key else (left, middle)
            value = s.tie_values[left] if left < second and s.tie_keys[left] == key else 0.0
        elif kind == at.CONSTANT or (kind == at.LOOP and i == j != NEWCOMER):
            value = 1.0
        out.values[t, c] = 0.0 if math.isnan(value) else value


# Risk sets.


@_inner
def _list_certain(
    s: State, mode: int, sender: int, sampling: Sampling, vertices: np.ndarray, size: int
) -> int:
    """List the vertices that are not left to chance. Returns the new length of `vertices`."""
    everyone = s.counters[at.AT_RISK + mode] <= sampling.whole
    partners = min(s.degree[sender], sampling.partners, at.LATEST)
    members, hops = min(s.counters[at.MEMBERS], sampling.members), min(partners, sampling.hops)
    for k in range(s.counters[at.AT_RISK + mode] if everyone else partners + members + hops * sampling.hops):
        if everyone:
            v = s.population[k, mode]
        elif k < partners:
            v = s.latest[sender, k]
        elif k < partners + members:
            v = s.window[(s.counters[at.MEMBERS] - 1 - k + partners) % at.LONG_WINDOW]
        else:
            rank, which = divmod(k - partners - members, hops)
            partner = s.latest[sender, which]
            v = s.latest[partner, min(rank, s.degree[partner] - 1)]
        if s.stamps[v] != s.counters[at.STAMP] and s.mode[v] == mode:
            s.stamps[v], vertices[size] = s.counters[at.STAMP], v
            size += 1
    return size


@_inner
def _list_vertices(
    s: State,
    rules: Rules,
    sampling: Sampling,
    part: int,
    given: np.ndarray,
    case: int,
    out: Listing,
    low: int,
) -> int:
    """List senders, or receivers that follow the `given` members, from `low` on. Returns where they end.

    A control is drawn from an equal mixture: any vertex, a vertex by its number of partners, a member of the
    short or the long window, or a partner of the sender. Its weight is one over its expected number of draws.
    A `case` that is not listed for certain takes the place of one draw, which makes the conditional logit on
    the listed candidates an exact likelihood (McFadden 1978). `counters[CHOSEN]` is set to its place.
    """
    sender = np.int64(NEWCOMER if part == at.SENDER else given[-1 if rules.kind == at.PATH else 0])
    mode, vertices = np.int64(rules.two_mode and part != at.SENDER), out.target if part else out.source
    s.counters[at.STAMP] += 1
    stamp, high = s.counters[at.STAMP], low
    for k in range(max(len(given) - 1, 0) if rules.kind == at.PATH else 0, len(given)):
        if rules.loops and s.stamps[given[k]] != stamp and given[k] != NEWCOMER:
            vertices[high] = given[k]
            high += 1
        s.stamps[given[k]] = stamp
    high = _list_certain(s, mode, sender, sampling, vertices, high)
    if rules.open_population:
        vertices[high] = NEWCOMER
        high += 1
    if case >= 0 and s.stamps[case] != stamp and not s.at_risk[case]:
        case = NEWCOMER
    certain, population, degree = high, s.counters[at.AT_RISK + mode], s.degree[sender]
    members, half_edges = s.counters[at.MEMBERS], s.counters[at.HALF_EDGES] - 2
    short, long = min(members, at.SHORT_WINDOW), min(members, at.LONG_WINDOW)
    components = 1 if half_edges == 0 else 4 + (degree > sampling.partners)
    for draw in range(sampling.draws * (population > sampling.whole)):
        share = _uniform(s.random) * components
        component = int(share)
        share -= component
        if draw == 0 and case >= 0 and s.stamps[case] != stamp:
            v: Any = case
        elif component == 0:
            v = s.population[int(share * population), mode]
        elif component == 1:
            h = 2 + int(share * half_edges)
            v = s.ends[h] if s.ends[h] != s.ends[h ^ 1] else NEWCOMER
        elif component == 4:
            v = s.ends[s.adjacency[s.start[sender] + int(share * degree)]]
        else:
            v = s.window[(members - 1 - int(share * (short if component == 2 else long))) % at.LONG_WINDOW]
        if v != NEWCOMER and s.stamps[v] != stamp and s.mode[v] == mode:
            vertices[high] = v
            high += 1
    for c in range(high - 1, low - 1, -1):
        v, h, weight = np.int64(vertices[c]), 0, 1.0
        if degree + (v == sender) and min(v, sender) != NEWCOMER:
            h = _half_edge(s.slots, s.ends, sender, v)
        if c >= certain:
            density = 1 / population
            if components > 1:
                density += s.degree[v] / half_edges + s.in_window[v, 0] / short + s.in_window[v, 1] / long
            if components == 5 and h:
                density += 1 / degree
            weight = components / (sampling.draws * density)
        out.source[c], out.target[c] = (sender, v) if part else (v, np.int64(NEWCOMER))
        out.half_edge[c], out.weight[c] = h, weight
        if v == case:
            s.counters[at.CHOSEN] = c
    return high


@_inner
def _evaluate(
    s: State, terms: np.ndarray, time: float, given: np.ndarray, out: Listing, low: int, high: int
) -> None:
    for t in range(len(terms) * (low < high)):
        term = terms[t]
        if term["kind"] <= at.AGE:
            _row_terms(s, term, time, out, t, low, high)
        elif term["kind"] == at.TWO_PATHS:
            _two_paths(s, term, time, out, t, low, high)
        elif term["kind"] == at.LATEST_WALKS:
            _latest_walks(s, term, out, t, low, high)
        else:
            _pair_terms(s, term, given, out, t, low, high)


@_inner
def _list_choice(
    s: State,
    rules: Rules,
    sampling: Sampling,
    part: int,
    terms: np.ndarray,
    time: float,
    given: np.ndarray,
    case: int,
    out: Listing,
    senders: Listing,
    low: int,
) -> int:
    """List one choice's candidates and their statistics. A pair is listed as a sender and then a receiver."""
    if part != at.DYAD:
        s.counters[at.CHOSEN] = -1
        high = _list_vertices(s, rules, sampling, part, given, case, out, low)
        _evaluate(s, terms, time, given, out, low, high)
        return high
    first = np.int64(given[0]) if case >= 0 else _NO_CASE
    s.counters[at.CHOSEN] = -1
    count = _list_vertices(s, rules, sampling, np.int64(at.SENDER), given[:0], first, senders, np.int64(0))
    actual = s.counters[at.CHOSEN]
    if case == first and case >= 0 and not s.at_risk[case]:
        case = NEWCOMER
    for k in range(count):
        sender, wanted = senders.source[k : k + 1], case if k == actual else _NO_CASE
        high = _list_vertices(s, rules, sampling, np.int64(at.RECEIVER), sender, wanted, out, low)
        _evaluate(s, terms, time, sender, out, low, high)
        for c in range(low, high):
            out.weight[c] *= senders.weight[k]
        low = high
    return low


@_inner
def _most_candidates(s: State, sampling: Sampling, part: int, given: int) -> int:
    population = max(s.counters[at.AT_RISK], s.counters[at.AT_RISK + 1])
    sampled = sampling.partners + sampling.members + sampling.hops**2 + sampling.draws
    most = max(min(population, sampling.whole), sampled) + given + 1
    return most * most if part == at.DYAD else most


@_entry
def list_choices(
    s: State,
    rules: Rules,
    sampling: Sampling,
    part: int,
    terms: np.ndarray,
    events: Events,
    choices: Choices,
    first: int,
    out: Listing,
    senders: Listing,
    ends: np.ndarray,
    chosen: np.ndarray,
) -> tuple[int, int]:
    """Record events and list the choices from `first` on, until `out` or the state is full.

    Returns the next choice and the room that it needs in `out`, which is 0 if it is the state that must grow.
    """
    size = np.int64(0)
    for q in range(first, len(choices.rows)):
        for e in range(s.counters[at.ROWS], choices.rows[q]):
            if not _has_room(s, events.offsets[e + 1] - events.offsets[e]):
                return q, 0
            _record(s, rules, events, e)
            s.counters[at.ROWS] += 1
        given = choices.members[choices.begin[q] : choices.end[q]]
        most = _most_candidates(s, sampling, part, len(given))
        if size + most > len(out.weight):
            return q, most
        s.random[0] = _mix(np.uint64(choices.keys[q]))
        case = np.int64(choices.cases[q]) if choices.cases[q] >= 0 else _NO_CASE
        size = _list_choice(
            s, rules, sampling, part, terms, choices.times[q], given, case, out, senders, size
        )
        ends[q], chosen[q] = size, s.counters[at.CHOSEN]
    return len(choices.rows), 1


@_inner
def _choose(random: np.ndarray, coefficients: np.ndarray, out: Listing, size: int) -> int:
    """Draw a candidate in proportion to its weight times its rate."""
    rates, top, total = out.values[-1], -math.inf, 0.0
    for c in range(size):
        rates[c] = 0.0
    for t in range(len(coefficients)):
        for c in range(size):
            rates[c] += coefficients[t] * out.values[t, c]
    for c in range(size):
        top = max(top, rates[c])
    for c in range(size):
        total += out.weight[c] * math.exp(rates[c] - top)
        rates[c] = total
    total *= _uniform(random)
    for c in range(size - 1):
        if rates[c] > total:
            return c
    return size - 1


@_entry
def draw_events(
    s: State,
    rules: Rules,
    sampling: Sampling,
    opening: int,
    terms: np.ndarray,
    coefficients: np.ndarray,
    split: int,
    events: Events,
    first: int,
    out: Listing,
    senders: Listing,
) -> int:
    """Fill in the members of events from `first` on, until the state is full. Returns the next event.

    The terms before `split` choose the first member, or with `opening=DYAD` the pair. The rest choose the
    others.
    """
    for e in range(first, len(events.times)):
        begin, end = events.offsets[e], events.offsets[e + 1]
        if not _has_room(s, end - begin) or s.counters[at.VERTICES] + end - begin >= len(s.degree):
            return e
        b = begin
        while b < end:
            part = opening if b == begin else np.int64(at.RECEIVER)
            low, high = (0, split) if b == begin else (split, len(terms))
            given, time, size = events.members[begin:b], events.times[e], np.int64(0)
            while size == 0:
                size = _list_choice(
                    s, rules, sampling, part, terms[low:high], time, given, _NO_CASE, out, senders, size
                )
            c = _choose(s.random, coefficients[low:high], out, size)
            for end_of_pair in range(part == at.RECEIVER, 1 + (part != at.SENDER)):
                v = np.int64(out.target[c] if end_of_pair else out.source[c])
                if v == NEWCOMER:
                    v = s.counters[at.VERTICES]
                    s.mode[v] = rules.two_mode and end_of_pair
                    s.counters[at.VERTICES] += 1
                events.members[b] = v
                b += 1
        _record(s, rules, events, e)
    return len(events.times)
