"""Adding an event to the summary of the past."""

from __future__ import annotations

import math

import numpy as np

from netstore.models.events import layout as at
from netstore.models.events.kernels.compiling import compiled
from netstore.models.events.kernels.hashing import find_slot
from netstore.models.events.layout import Events, Rules, State


@compiled
def _meet(s: State, i: int, j: int) -> int:
    """Make two vertices each other's latest partner. Returns the half-edge from `i` to `j`."""
    slot = find_slot(s.slots, s.ends, min(i, j), max(i, j))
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


@compiled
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


@compiled
def has_room(s: State, size: int) -> bool:
    """Whether the arrays can hold one more interaction of this size."""
    return s.counters[at.HALF_EDGES] + size * size <= len(s.ends)


@compiled
def record(s: State, rules: Rules, events: Events, e: int) -> None:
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
