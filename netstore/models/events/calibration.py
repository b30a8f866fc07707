"""Adjusting a fitted model so that its simulations resemble the log: the method of simulated moments.

The likelihood judges each event given the real past. A simulation is given its own past, in which small
errors compound, so a few coefficients are moved until it matches the log's totals (as in Snijders 2001).
"""

from __future__ import annotations

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import polars as pl

from netstore.models.clocks.combined import spans_time
from netstore.models.clocks.hawkes import decayed_counts
from netstore.models.clocks.ticks import twin_times
from netstore.models.events import defaults, terms as vocabulary
from netstore.models.events.layout import RAW, VOLUME
from netstore.models.events.terms import Term
from netstore.models.interactions import event_pairs, event_times
from netstore.networks import Graph, Interactions
from netstore.numerics.ragged import distinct, key_pairs, stable_order
from netstore.stats.subgraphs import triangles

#: A statistic of the two ends of every pair in a log.
Measure = Callable[[np.ndarray], float]

#: A log of up to `WHOLE_ROWS` is matched whole. Of a longer one, only the first `PART_ROWS` are.
WHOLE_ROWS, PART_ROWS = 250_000, 50_000
#: The most simulations, and the largest change to a coefficient between two.
SIMULATIONS, LARGEST_STEP = 24, 0.6
#: The log-rate falls by this much where a count passes its ceiling by the whole of it.
_STEEPNESS = 40
#: An attribute with up to this many levels has each pair of them matched. With more, only its homophily is.
MAX_MIXED_LEVELS = 6
#: The share of its statistic's error by which a coefficient of `with_mixing` moves at first, and the error
#: that is good enough.
_GAIN, _MIXING_TOLERANCE = 0.4, 0.2

#: For the logarithm of each statistic of `moments`, the error that is good enough.
_TOLERANCE = np.array([0.05, 0.05, 0.10, 0.25, 0.12])
#: A first guess at how each of those (in rows) moves with each direction of `_directions` (in columns).
_SLOPES = np.array(
    [
        [-0.4, -0.1, 0.0, -0.8, -0.15],
        [-0.4, -0.3, 0.0, -0.8, -0.15],
        [-0.9, -0.6, 0.5, -1.8, -0.35],
        [0.1, 0.1, 0.0, 2.0, 0.1],
        [0.0, 0.0, 0.0, 0.3, 0.2],
    ]
)


def with_activity(log: Interactions) -> Interactions:
    """Give each vertex its degree and its number of partners as attributes, for a twin to follow."""
    ends = np.concatenate(key_pairs(distinct(event_pairs(log, False)[0])))
    added = {defaults.DEGREE: log.degrees, defaults.PARTNERS: np.bincount(ends, minlength=len(log.vertices))}
    attributes = pl.DataFrame(log.vertices.attributes.to_dict() | added)
    return replace(log, vertices=replace(log.vertices, attributes=attributes))


def moments(log: Interactions) -> np.ndarray:
    """In logarithms: pairs with and without direction, triangles, the busiest pairs, and burstiness."""
    keys, rows = event_pairs(log, log.directed)
    order = stable_order(keys)
    same = np.diff(keys[order]) == 0
    gaps = np.diff(event_times(log)[rows[order]])[same]
    counts = np.diff(np.flatnonzero(np.concatenate([[True], ~same, [True]])))
    ties = distinct(event_pairs(log, False)[0])
    closed = triangles(Graph.from_keys(log.vertices, ties[np.not_equal(*key_pairs(ties))], directed=False))
    variation = gaps.std() / gaps.mean() if len(gaps) > 20 and gaps.any() else 1
    # The constants keep the noise of small counts from looking like a misfit.
    return np.log(
        [len(counts) + 50, len(ties) + 50, closed + 50, np.sort(counts)[-3:].mean() + 5, variation + 1]
    )


def with_ceilings(model: Any, log: Interactions, whole: bool) -> Any:
    """Keep a simulation from running away: no recent count may go far past the highest in the log.

    With `whole`, nor may a total. A raw count with a positive coefficient loses it, since it feeds on itself.
    """
    terms, span = vocabulary.parse(model.terms), defaults.half_lives(log)[1]
    values = dict(model.coefficients)
    for term in terms:
        if term.definition.kind == VOLUME and term.scale == RAW:
            values[term.label] = min(values[term.label], 0.0)
    decay = Term("inertia", None, {"half_life": span}).span("half_life") / np.log(2)
    pairs, vertices = event_pairs(log, log.directed), (log.members.astype(np.int64), log.member_rows)
    for names, (keys, rows) in ((["inertia"], pairs), (["degree_sender", "degree_receiver"], vertices)):
        times = event_times(log)[rows]
        order = stable_order(keys)
        group = np.cumsum(np.diff(keys[order], prepend=-1) != 0)
        gaps = np.where(np.diff(group, prepend=0) > 0, 50, np.diff(times[order], prepend=0) / decay)
        ceilings = {f"half_life={span}, ": decayed_counts(np.cumsum(gaps), 1.0).max(initial=0)}
        ceilings |= {"": np.bincount(group).max(initial=0)} if whole else {}
        for name in names:
            for half_life, highest in ceilings.items():
                ceiling = int(highest * log.size / log.rows) + 1
                terms += vocabulary.parse(f"{name}({half_life}above={ceiling})")
                values[terms[-1].label] = -_STEEPNESS / ceiling
    return replace(model, terms=vocabulary.to_formula(terms), coefficients=values)


def with_mixing(model: Any, log: Interactions) -> tuple[Any, dict[str, Measure]]:
    """Add a term for each pair of levels of the attributes that have few.

    Also returns the terms that say who meets whom, each with the statistic that it is matched on.
    """
    terms = vocabulary.parse(model.terms)
    measures: dict[str, Measure] = {}
    for term in list(terms):
        if term.subject == defaults.DEGREE:
            measures[term.label] = partial(_mean_of_ends, np.log1p(log.degrees))
        elif term.name == "same":
            values = vocabulary.attribute(term, log.vertices).cast(pl.String)
            levels, codes = np.unique(values.to_numpy().astype(str), return_inverse=True)
            few = len(levels) <= MAX_MIXED_LEVELS
            measures |= {} if few else {term.label: partial(_log_odds, codes, None)}
            for pair in combinations_with_replacement(range(len(levels) if few else 0), 2):
                one, other = levels[list(pair)].tolist()
                terms.append(Term("mix", term.subject, {"one": one, "other": other}))
                measures[terms[-1].label] = partial(_log_odds, codes, pair)
    added = dict.fromkeys(measures, 0.0) | model.coefficients
    return replace(model, terms=vocabulary.to_formula(terms), coefficients=added), measures


def _mean_of_ends(values: np.ndarray, ends: np.ndarray) -> float:
    return float(values[ends].mean())


def _log_odds(codes: np.ndarray, pair: tuple[int, ...] | None, ends: np.ndarray) -> float:
    """The smoothed log-odds that an event joins a `pair` of levels or, with None, two equal ones."""
    low, high = np.minimum(*codes[ends]), np.maximum(*codes[ends])
    count = np.count_nonzero(low == high if pair is None else (low == pair[0]) & (high == pair[1]))
    smoothing = len(low) / 50 + 20
    return float(np.log((count + smoothing) / (len(low) - count + smoothing)))


def _measured(log: Interactions, measures: dict[str, Measure]) -> np.ndarray:
    ends = np.stack(key_pairs(event_pairs(log, False)[0]))
    return np.array([measure(ends) for measure in measures.values()])


def _directions(terms: list[Term]) -> np.ndarray:
    """For each term, its share in five moves: repetition, return, closure, concentration and persistence."""
    return np.array(
        [
            [
                term.label == "inertia(scale=binary)",
                term.label == "reciprocity(scale=binary)",
                term.name == "shared_partners",
                term.label == "inertia(scale=log)",
                term.name in ("recency_send", "recency_sender") and "half_life" in term.options,
            ]
            for term in terms
        ],
        float,
    )


def calibrated(model: Any, log: Interactions, seed: int) -> Any:
    """Search by Gauss-Newton steps, with slopes from a ridge regression on the simulations so far.

    The coefficients that say who meets whom each follow their own statistic, by Robbins-Monro steps. Without
    them a simulation forgets the roles and who was busy, since in the fit the real past stood in for both.
    Every simulation has the random numbers of the twin with this seed, so that twin is the best of them.
    """
    log = log if log.rows <= WHOLE_ROWS else log.take(np.arange(PART_ROWS))
    if log.size > 2 * WHOLE_ROWS or len(log.members) == log.rows:
        return model
    model, measures = with_mixing(model, log)
    rng, target, odds = np.random.default_rng(seed), moments(log), _measured(log, measures)
    mixed, tried = [[*model.coefficients].index(label) for label in measures], []
    directions, start = _directions(vocabulary.parse(model.terms)), np.array([*model.coefficients.values()])
    times = twin_times(log, rng) if spans_time(log) else pl.Series(np.arange(log.size))
    guess = _SLOPES * directions.any(axis=0) / _TOLERANCE[:, None]
    points, errors, point = np.empty((0, 5)), np.empty((0, 5)), np.zeros(5)
    for attempt in range(SIMULATIONS):
        drawn = replace(model, coefficients=start + directions @ point).draw_at(times, deepcopy(rng))
        points = np.vstack([points, point])
        errors = np.vstack([errors, (moments(drawn) - target) / _TOLERANCE])
        excess = _measured(drawn, measures) - odds
        worst = np.append(errors[-1], np.abs(excess).max(initial=0) / _MIXING_TOLERANCE)
        tried.append((np.square(worst).sum(), start + directions @ point))
        if np.abs(worst).max() < 1:
            break
        start[mixed] -= _GAIN * min(1, 5 / (attempt + 1)) * excess
        # Simulations count for more the nearer they came to the log.
        distance = 2 + np.square(errors).sum(axis=1)
        weights = distance.min() / distance * 0.85 ** np.arange(len(points))[::-1]
        centre, level = (np.average(values, axis=0, weights=weights) for values in (points, errors))
        moved, missed = points - centre, errors - level - (points - centre) @ guess.T
        weighted = moved.T * weights
        slopes = guess + np.linalg.solve(weighted @ moved + 0.02 * np.eye(5), weighted @ missed).T
        step = centre - point - np.linalg.solve(slopes.T @ slopes + 0.5 * np.eye(5), slopes.T @ level)
        point = point + step * min(1, LARGEST_STEP / max(np.abs(step).max(), 1e-9))
    return replace(model, coefficients=min(tried, key=lambda each: each[0])[1])
