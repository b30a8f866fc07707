"""The value of each term for each candidate."""

from __future__ import annotations

import math

import numpy as np

from netstore.models.events import layout as at
from netstore.models.events.kernels.compiling import compiled
from netstore.models.events.kernels.hashing import half_edge
from netstore.models.events.layout import NEWCOMER, Buffer, State

#: Marks a candidate in `State.scratch`, and is too small to alter a sum.
_LISTED = 1e-300


@compiled
def _count(table: np.ndarray, row: int, term: np.void, elapsed: float) -> float:
    """The count that a term reads, decayed for so long."""
    count = table[row, term["column"]]
    if term["scale"] == at.BINARY:
        count = 1.0 * (count > 0)
    if count == 0 or term["rate"] == 0:
        return count
    exponent = abs(term["rate"]) * elapsed
    return count * math.exp(-exponent) if exponent < 40 else 0.0


@compiled
def _scaled(count: float, scale: int, events: float) -> float:
    if scale == at.LOG and count != 0:
        return math.copysign(math.log(1 + abs(count)), count)
    return count / max(events, 1.0) if scale == at.PROPORTION else count


@compiled
def _row_terms(s: State, term: np.void, time: float, out: Buffer, t: int, low: int, high: int) -> None:
    """A count, or a function of the time since the last or the first event, of a pair or a vertex."""
    of, kind, scale = term["of"], term["kind"], term["scale"]
    direction, span = term["first"], abs(term["rate"])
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


@compiled
def _leg(pairs: np.ndarray, h: int, direction: int, term: np.void, time: float) -> float:
    """One step of a two-path. A step in either direction counts 1."""
    if direction == at.EITHER:
        return 1.0 * (h > 0)
    return _count(pairs, h ^ direction, term, time - pairs[h ^ direction, at.LAST_TIME])


@compiled
def _two_paths(s: State, term: np.void, time: float, out: Buffer, t: int, low: int, high: int) -> None:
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
                near = _leg(s.pairs, half_edge(s.slots, s.ends, i, between), first, term, time)
                if near != 0:
                    far = _leg(s.pairs, half_edge(s.slots, s.ends, between, j), second, term, time)
                    total += min(near, far)
        out.values[t, c] = _scaled(total, term["scale"], s.totals[at.EVENTS])
    for c in range(low, high):
        s.scratch[out.target[c]] = 0.0


@compiled
def _latest_walks(s: State, term: np.void, out: Buffer, t: int, low: int, high: int) -> None:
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


@compiled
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


@compiled
def _just_now(table: np.ndarray, row: int, time: float) -> bool:
    return table[row, at.COUNT] > 0 and table[row, at.LAST_TIME] == time


@compiled
def _pair_terms(s: State, term: np.void, given: np.ndarray, out: Buffer, t: int, low: int, high: int) -> None:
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
                together = s.pairs[half_edge(s.slots, s.ends, np.int64(member), j), -1]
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


@compiled
def evaluate(
    s: State, terms: np.ndarray, time: float, given: np.ndarray, out: Buffer, low: int, high: int
) -> None:
    """Fill in every term for the candidates from `low` up to `high`."""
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
