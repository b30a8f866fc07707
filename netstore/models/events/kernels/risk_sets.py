"""Buffer the candidates of a choice: all of them, or some for certain and controls for the rest."""

from __future__ import annotations

from typing import Any

import numpy as np

from netstore.models.events import layout as at
from netstore.models.events.kernels.compiling import compiled, entry_point
from netstore.models.events.kernels.hashing import half_edge, mix, uniform
from netstore.models.events.kernels.recording import has_room, record
from netstore.models.events.kernels.statistics import evaluate
from netstore.models.events.layout import NEWCOMER, Buffer, Choices, Events, Rules, Sampling, State

#: Stands for the chosen vertex where that is not known.
NO_CASE = np.int64(-2)


@compiled
def _list_certain(
    s: State, mode: int, sender: int, sampling: Sampling, vertices: np.ndarray, size: int
) -> int:
    """List the vertices that are candidates whatever is drawn. Returns the new length of `vertices`."""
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


@compiled
def _list_vertices(
    s: State,
    rules: Rules,
    sampling: Sampling,
    part: int,
    given: np.ndarray,
    case: int,
    out: Buffer,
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
        share = uniform(s.random) * components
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
            h = half_edge(s.slots, s.ends, sender, v)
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


@compiled
def list_choice(
    s: State,
    rules: Rules,
    sampling: Sampling,
    part: int,
    terms: np.ndarray,
    time: float,
    given: np.ndarray,
    case: int,
    out: Buffer,
    senders: Buffer,
    low: int,
) -> int:
    """List one choice's candidates and their statistics. A pair is listed as a sender and then a receiver."""
    if part != at.DYAD:
        s.counters[at.CHOSEN] = -1
        high = _list_vertices(s, rules, sampling, part, given, case, out, low)
        evaluate(s, terms, time, given, out, low, high)
        return high
    first = np.int64(given[0]) if case >= 0 else NO_CASE
    s.counters[at.CHOSEN] = -1
    count = _list_vertices(s, rules, sampling, np.int64(at.SENDER), given[:0], first, senders, np.int64(0))
    actual = s.counters[at.CHOSEN]
    if case == first and case >= 0 and not s.at_risk[case]:
        case = NEWCOMER
    for k in range(count):
        sender, wanted = senders.source[k : k + 1], case if k == actual else NO_CASE
        high = _list_vertices(s, rules, sampling, np.int64(at.RECEIVER), sender, wanted, out, low)
        evaluate(s, terms, time, sender, out, low, high)
        for c in range(low, high):
            out.weight[c] *= senders.weight[k]
        low = high
    return low


@compiled
def _most_candidates(s: State, sampling: Sampling, part: int, given: int) -> int:
    population = max(s.counters[at.AT_RISK], s.counters[at.AT_RISK + 1])
    sampled = sampling.partners + sampling.members + sampling.hops**2 + sampling.draws
    most = max(min(population, sampling.whole), sampled) + given + 1
    return most * most if part == at.DYAD else most


@entry_point
def list_choices(
    s: State,
    rules: Rules,
    sampling: Sampling,
    part: int,
    terms: np.ndarray,
    events: Events,
    choices: Choices,
    first: int,
    out: Buffer,
    senders: Buffer,
    ends: np.ndarray,
    chosen: np.ndarray,
) -> tuple[int, int]:
    """Record events and list the choices from `first` on, until `out` or the state is full.

    Returns the next choice and the room that it needs in `out`, which is 0 if it is the state that must grow.
    """
    size = np.int64(0)
    for q in range(first, len(choices.rows)):
        for e in range(s.counters[at.ROWS], choices.rows[q]):
            if not has_room(s, events.offsets[e + 1] - events.offsets[e]):
                return q, 0
            record(s, rules, events, e)
            s.counters[at.ROWS] += 1
        given = choices.members[choices.begin[q] : choices.end[q]]
        most = _most_candidates(s, sampling, part, len(given))
        if size + most > len(out.weight):
            return q, most
        s.random[0] = mix(np.uint64(choices.keys[q]))
        case = np.int64(choices.cases[q]) if choices.cases[q] >= 0 else NO_CASE
        size = list_choice(s, rules, sampling, part, terms, choices.times[q], given, case, out, senders, size)
        ends[q], chosen[q] = size, s.counters[at.CHOSEN]
    return len(choices.rows), 1
