"""Shuffles of a log's members: the null samples of models in which their order does not matter."""

from dataclasses import replace

import numpy as np

from netstore.networks import Interactions
from netstore.numerics.ragged import distinct, pair_keys, spans, stable_order

#: The most rounds of swaps that are spent on removing loops.
_ROUNDS = 40


def shuffled_within(groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A random permutation that moves each position only among those of its own group."""
    order = np.empty(len(groups), np.int64)
    order[np.argsort(groups, kind="stable")] = np.lexsort((rng.random(len(groups)), groups))
    return order


def member_shuffles(
    log: Interactions, count: int, rng: np.random.Generator, roles: np.ndarray | None = None
) -> list[Interactions]:
    """Copies of a log with its members shuffled, within each role if every member is given one.

    Where the log has no loop, the shuffles have theirs removed. A loop would be a kind of interaction that
    the data cannot hold, so among few vertices the true model would look like a misfit.
    """
    shuffles, loops = [], log.has_loops
    for _ in range(count):
        members = rng.permutation(log.members) if roles is None else log.members[shuffled_within(roles, rng)]
        if not loops:
            _remove_loops(members, log, roles, rng)
        shuffles.append(replace(log, members=members))
    return shuffles


def _remove_loops(
    members: np.ndarray, log: Interactions, roles: np.ndarray | None, rng: np.random.Generator
) -> None:
    """Swap each member that makes a loop with a random one of its role, unless it makes a loop there too.

    This is the switching method for the configuration model. It keeps every degree.
    """
    rows, suspect = log.member_rows, np.arange(log.rows)
    for _ in range(_ROUNDS):
        looping = _loops(members, log, suspect)[1]
        if not len(looping):
            return
        other = rng.choice(len(members), len(looping), replace=False)
        usable = ~np.isin(other, looping) & (True if roles is None else roles[other] == roles[looping])
        swaps = np.array([looping, other])[:, usable]
        members[swaps] = members[swaps[::-1]]
        failed = swaps[:, np.isin(swaps[1], _loops(members, log, distinct(rows[swaps[1]])))]
        members[failed] = members[failed[::-1]]
        suspect = distinct(rows[np.append(looping, other)])


def _loops(members: np.ndarray, log: Interactions, rows: np.ndarray) -> np.ndarray:
    """The loops in some rows. Each is a column, with the positions of a member and of its repeat."""
    places, offsets = spans(log.offsets, rows)
    keys = pair_keys(np.repeat(rows, np.diff(offsets)), members[places], True)
    order = stable_order(keys) if log.kind == "hyperedge" else slice(None)
    places, repeats = places[order], np.flatnonzero(np.diff(keys[order]) == 0)
    return places[np.array([repeats, repeats + 1])]
