"""Who comes next in an interaction, given its first members."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.core.results import Result, counted
from netstore.core.seeds import resolve_seed
from netstore.inference.selection.precedents import refined, rows_beginning
from netstore.models.context import require_coherent
from netstore.models.relational.hollywood import Hollywood
from netstore.models.relational.markov import Markov, fit_markov
from netstore.models.relational.markov_evidence import Past, Rows
from netstore.networks import Interactions, Network, columns, require

#: Rows and candidates are gone through this many at a time, which bounds the memory.
_CHUNK = 1 << 16


@dataclass(frozen=True, kw_only=True)
class Prediction(Result):
    """The likeliest next members, each a `vertex` with its `probability`, if the interaction goes on.

    With `newcomer`, the chance of a vertex not seen before, and `others`, the probabilities add up to 1.
    """

    unit: str = "interaction"
    given: tuple[str, ...]
    predictions: pl.DataFrame
    newcomer: float
    others: float
    model: Markov
    notes: tuple[str, ...] = ()
    seed: int

    def sentences(self) -> list[str]:
        given = ", ".join(map(repr, self.given))
        place = f"After {given}" if self.given else "As the next interaction's first member"
        found = f"{place}, no vertex that has been seen can come."
        if self.predictions.height:
            name, chance = self.predictions.row(0)
            found = f"{place}, the likeliest is {name!r}, with chance {_percent(chance)}."
        unlisted = f", and all the vertices not listed {_percent(self.others)}" if self.others else ""
        return [found, f"A newcomer has chance {_percent(self.newcomer)}{unlisted}.", *self.notes]

    def to_frame(self) -> pl.DataFrame:
        return self.predictions


def _percent(chance: float) -> str:
    return "under 0.1%" if chance < 0.001 else "over 99.9%" if chance > 0.999 else f"{chance:.1%}"


def predict(
    network: Network,
    given: Sequence[Any] | str | int = (),
    *,
    top: int = 10,
    recency: bool | None = None,
    seed: int | None = None,
    ignore_scheme: bool = False,
) -> Prediction:
    """Rank the next member of an interaction that begins with the `given` vertices, by the Markov model.

    An edge or a path goes on from its last member. A hyperedge has no chain, so the chances after each of
    its members are averaged. Where members have an order, precedents count too if the data bear them out:
    returns to an earlier member, and what followed the same last two members or the same beginning. If no
    interaction in the data repeats a member, nor does this one.

    >>> calls = Interactions.from_lists([("ann", "bo")] * 5 + [("ann", "cy"), ("cy", "bo")])
    >>> predict(calls, "ann", seed=1).predictions["vertex"][0]
    'bo'
    """
    network = require(network, (Interactions,), "A prediction")
    if not network.rows:
        raise InputError("The network has no interactions, so there is nothing to predict from.")
    names = tuple(map(str, [given] if isinstance(given, str | int) else given))
    members = _numbers(network, names)
    if top < 1:
        raise InputError(f"The number of vertices to list is {top}; it must be at least 1.")
    if network.kind == "edge" and len(members) > 1:
        raise InputError(f"An edge has 2 members, so give at most one, not {len(members)}.")
    if not ignore_scheme:
        require_coherent(Hollywood, network)
    seed = resolve_seed(seed)
    fit, past = fit_markov(network, recency, 0.95, seed, also=members.tolist())
    assert isinstance(fit.model, Markov)
    chance = _chances(fit.model, past, members)
    if len(members) and not _repeats_a_member(network):
        chance[members] = 0
    chance /= chance.sum()
    ranked = pl.DataFrame({"vertex": network.vertices.names, "probability": chance[:-1]})
    ranked = ranked.filter(pl.col("probability") > 0).sort("probability", "vertex", descending=[True, False])
    return Prediction(
        given=names,
        predictions=ranked.head(top),
        newcomer=float(chance[-1]),
        others=float(ranked["probability"][top:].sum()),
        model=fit.model,
        notes=_notes(network, members),
        seed=seed,
    )


def _numbers(network: Interactions, names: tuple[str, ...]) -> np.ndarray:
    try:
        return network.vertices.numbers(names)
    except InputError as error:
        if any("," in name and name not in network.vertices.names for name in names):
            raise InputError(f"{error} Give each member by itself, as in --given A --given B.") from None
        raise


def _chances(model: Markov, past: Past, given: np.ndarray) -> np.ndarray:
    """Each vertex's chance of coming next, and last the chance of any newcomer."""
    log = past.sequence
    anchors = given if log.kind == "hyperedge" else given[-1:]
    starts = [[anchor] for anchor in anchors.tolist()] or [[]]
    chance = np.mean([_after(model, past, start) for start in starts], axis=0)
    has_precedents = log.kind == "path" or (log.directed and (log.kind == "hyperedge" or not len(given)))
    return refined(chance, given, model, past) if has_precedents else chance


def _after(model: Markov, past: Past, before: list[int]) -> np.ndarray:
    """The Markov rule's chances after these members, in the interaction that follows the past."""
    log, width = past.sequence, len(before) + 1
    candidates = np.append(np.flatnonzero(log.degrees), len(log.vertices))
    chance = np.zeros(len(log.vertices) + 1)
    for part in np.array_split(candidates, len(candidates) // _CHUNK + 1):
        members = np.column_stack(np.broadcast_arrays(*before, part)).astype(np.int32).reshape(-1)
        rows = Rows(members, np.arange(0, len(members) + 1, width), np.full(len(part), log.rows))
        chance[part] = past.evidence(rows).chances(**model.rule)[width - 1 :: width]
    return chance


def _repeats_a_member(network: Interactions) -> bool:
    for first in range(0, network.rows, _CHUNK):
        members, offsets, numbers = Rows.of(network, first, first + _CHUNK)
        keys = columns.pair_keys(np.repeat(numbers, np.diff(offsets)), members, True)
        if len(columns.distinct(keys)) < len(keys):
            return True
    return False


def _notes(network: Interactions, given: np.ndarray) -> tuple[str, ...]:
    """How often the data's interactions end after the same beginning."""
    if network.kind == "edge" or not network.directed or not len(given):
        return ()
    rows = rows_beginning(network, given)
    weights = network.weights[rows]
    if not len(rows):
        return (f"No {network.kind} in the data begins so.",)
    ended = int(weights[network.sizes[rows] == len(given)].sum())
    begun = f"The data have {counted(int(weights.sum()), network.kind)} with this beginning"
    if not ended:
        return (f"{begun}.",)
    return (f"{begun}, and {ended:,} went no further. The chances are for one that goes on.",)
