"""Simulating events."""

from __future__ import annotations

import math

import numpy as np

from netstore.models.events import layout as at
from netstore.models.events.kernels.compiling import compiled, entry_point
from netstore.models.events.kernels.hashing import uniform
from netstore.models.events.kernels.recording import has_room, record
from netstore.models.events.kernels.risk_sets import NO_CASE, list_choice
from netstore.models.events.layout import NEWCOMER, Buffer, Events, Rules, Sampling, State


@compiled
def _choose(random: np.ndarray, coefficients: np.ndarray, out: Buffer, size: int) -> int:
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
    total *= uniform(random)
    for c in range(size - 1):
        if rates[c] > total:
            return c
    return size - 1


@entry_point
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
    out: Buffer,
    senders: Buffer,
) -> int:
    """Fill in the members of events from `first` on, until the state is full. Returns the next event.

    The terms before `split` choose the first member, or with `opening=DYAD` the pair. The rest choose the
    others.
    """
    for e in range(first, len(events.times)):
        begin, end = events.offsets[e], events.offsets[e + 1]
        if not has_room(s, end - begin) or s.counters[at.VERTICES] + end - begin >= len(s.degree):
            return e
        b = begin
        while b < end:
            part = opening if b == begin else np.int64(at.RECEIVER)
            low, high = (0, split) if b == begin else (split, len(terms))
            given, time, size = events.members[begin:b], events.times[e], np.int64(0)
            while size == 0:
                size = list_choice(
                    s, rules, sampling, part, terms[low:high], time, given, NO_CASE, out, senders, size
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
        record(s, rules, events, e)
    return len(events.times)
