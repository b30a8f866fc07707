"""What the Markov rule forgets of an interaction's earlier members, learnt from others that went alike.

The rule's chances are refined in steps: by returns to the first member or to the last but one, by what
followed the last two members further into a row, and by what followed the whole beginning. Each step is
tuned on the latest members that stand as deep in their rows, and is taken if Schwarz's criterion allows.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from netstore.models.relational.markov import Markov
from netstore.models.relational.markov_evidence import Past, Rows
from netstore.models.relational.sequential import fit_sequence
from netstore.models.relational.tallies import UrnCounts, Urns, beginnings
from netstore.networks import Interactions
from netstore.networks.columns import pair_keys

#: With fewer members than this at the given depth, all that come after two others are taken to be alike.
FEWEST_TUNING = 100


class Step(NamedTuple):
    """One rule, for the members that tune it and for every vertex now. Each takes the chances so far."""

    start: dict[str, float]
    tuning: Callable[..., np.ndarray]
    now: Callable[..., np.ndarray]


def refined(chance: np.ndarray, given: np.ndarray, model: Markov, past: Past) -> np.ndarray:
    """Each vertex's chance of coming after the given members, from its chance under the Markov rule."""
    rows = Rows.of(past.sequence, past.first)
    depth = _depths(rows.offsets, np.arange(len(rows.members)))
    places = np.flatnonzero(depth == len(given))
    if len(given) >= 2 and len(places) < FEWEST_TUNING:
        places = np.flatnonzero(depth >= 2)
    if not len(places):
        return chance
    tuned = past.own_evidence.chances(**model.rule)[places]
    for step in _steps(past, given, places, places - depth[places]):
        fit = fit_sequence(partial(step.tuning, otherwise=tuned), step.start)
        if fit.log_likelihood - np.log(tuned).sum() > len(step.start) / 2 * np.log(len(places) + 1):
            tuned, chance = (
                step.tuning(**fit.values, otherwise=tuned),
                step.now(**fit.values, otherwise=chance),
            )
    return chance


def rows_beginning(network: Interactions, given: np.ndarray) -> np.ndarray:
    """The rows that begin with these members."""
    rows = np.flatnonzero(network.sizes >= len(given))
    for place, member in enumerate(given):
        rows = rows[network.members[network.offsets[rows] + place] == member]
    return rows


def _steps(past: Past, given: np.ndarray, places: np.ndarray, starts: np.ndarray) -> Iterator[Step]:
    """The steps, most general first. The tuning members stand at `places`, in rows that open at `starts`."""
    log, (members, offsets, numbers) = past.sequence, Rows.of(past.sequence, past.first)
    weights = np.repeat(log.weights[numbers], np.diff(offsets))

    def urn(asked: np.ndarray, contexts: np.ndarray, followers: np.ndarray) -> Step:
        """The contexts of the tuning members and of all the latest, and the places of the precedents."""
        tuning = Urns(contexts, members, weights).counts(asked, members[places], starts)
        return Step({"concentration": 3, "discount": 0.5}, tuning.chance, _urn_of(log, followers).chance)

    if len(given) >= 2:
        vertices = np.arange(len(log.vertices) + 1)
        for earlier, vertex in [(places - 2, given[-2]), (starts, given[0])][: 1 + (len(given) > 2)]:
            returned = members[places] == members[earlier]
            yield Step({"share": 0.2}, partial(_returning, returned), partial(_returning, vertices == vertex))
        # Pairs that open a row are left to the urn of beginnings, so that no precedent counts twice.
        pairs = np.unique(pair_keys(np.roll(members, 2), np.roll(members, 1), True), return_inverse=True)[1]
        found = 2 + np.flatnonzero((log.members[:-2] == given[-2]) & (log.members[1:-1] == given[-1]))
        inside = _depths(offsets, np.arange(len(members))) > 2
        yield urn(pairs[places], np.where(inside, pairs, -1), found[_depths(log.offsets, found) > 2])
    rows = rows_beginning(log, given)
    rows = rows[log.sizes[rows] > len(given)]
    contexts = beginnings(members, offsets, np.zeros(len(numbers)))
    yield urn(contexts[places], contexts, log.offsets[rows] + len(given))


def _returning(returns: np.ndarray, share: float, otherwise: np.ndarray) -> np.ndarray:
    return share * returns + (1 - share) * otherwise


def _depths(offsets: np.ndarray, places: np.ndarray) -> np.ndarray:
    """How many members stand before each of these places in its row."""
    return places - offsets[np.searchsorted(offsets, places, "right") - 1]


def _urn_of(log: Interactions, places: np.ndarray) -> UrnCounts:
    """Every vertex's count in the urn of the members at these places."""
    weights = log.weights[np.searchsorted(log.offsets, places, "right") - 1]
    same = np.bincount(log.members[places], weights, len(log.vertices) + 1)
    return UrnCounts(same, same.sum(), np.array(np.count_nonzero(same)))
