"""Who comes next in an interaction, given its first members."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from netstore.errors import InputError
from netstore.models.context import require_coherent
from netstore.models.contract import require
from netstore.models.relational.hollywood import Hollywood
from netstore.models.relational.markov import Markov, fit_markov, fitted_rows
from netstore.models.relational.markov_evidence import Past
from netstore.models.relational.sequential import fit_sequence
from netstore.models.relational.tallies import Urns, beginnings
from netstore.networks import Interactions, Network, columns
from netstore.results import Result
from netstore.seeds import settle_seed


@dataclass(frozen=True, kw_only=True)
class Prediction(Result):
    """The likeliest next members, each a `vertex` with its `probability`.

    With `newcomer`, the chance of a vertex not seen before, and `others`, the probabilities add up to 1.
    """

    unit: str = "interaction"
    given: tuple[str, ...]
    predictions: pl.DataFrame
    newcomer: float
    others: float
    model: Markov
    seed: int

    def sentences(self) -> list[str]:
        place = (
            f"After {', '.join(map(repr, self.given))}"
            if self.given
            else "As the next interaction's first member"
        )
        rest = (
            f"A newcomer has chance {self.newcomer:.1%}, and all the vertices not listed {self.others:.1%}."
        )
        if not self.predictions.height:
            return [f"{place}, no vertex that has been seen can come.", rest]
        name, chance = self.predictions.row(0)
        return [f"{place}, the fitted markov model finds {name!r} likeliest, with chance {chance:.1%}.", rest]

    def to_frame(self) -> pl.DataFrame:
        return self.predictions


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
    its members are averaged. Where members have an order, what followed the same beginning counts too.
    If no interaction in the data repeats a member, nor does this one.

    >>> calls = Interactions.from_lists([("ann", "bo")] * 5 + [("ann", "cy"), ("cy", "bo")])
    >>> predict(calls, "ann", seed=1).predictions["vertex"][0]
    'bo'
    """
    network = require(network, (Interactions,), "A prediction")
    names = tuple(map(str, [given] if isinstance(given, str | int) else given))
    members = network.vertices.numbers(names)
    if not network.rows:
        raise InputError("The network has no interactions, so there is nothing to predict from.")
    if top < 1:
        raise InputError(f"The number of vertices to list is {top}; it must be at least 1.")
    if network.kind == "edge" and len(members) > 1:
        raise InputError(f"An edge has 2 members, so give at most one, not {len(members)}.")
    if not ignore_scheme:
        require_coherent(Hollywood, network)
    seed = settle_seed(seed)
    fit, past = fit_markov(network, recency, 0.95, seed)
    assert isinstance(fit.model, Markov)
    # The last candidate stands for every newcomer.
    candidates = np.append(np.flatnonzero(network.degrees), len(network.vertices)).astype(np.int32)
    anchors = [[member] for member in (members if network.kind == "hyperedge" else members[-1:])] or [[]]
    chance = np.mean([_chances(fit.model, past, anchor, candidates) for anchor in anchors], axis=0)
    if len(members) > 1 and (network.directed or network.kind == "path"):
        chance = _after_beginning(fit.model, past, members, candidates, chance)
    appearances = columns.pair_keys(network.member_rows, network.members, True)
    if len(columns.distinct(appearances)) == len(appearances):
        chance[np.isin(candidates, members)] = 0
    chance /= chance.sum()
    ranked = pl.DataFrame(
        {"vertex": network.vertices.names.gather(candidates[:-1]), "probability": chance[:-1]}
    )
    ranked = ranked.filter(pl.col("probability") > 0).sort("probability", "vertex", descending=[True, False])
    return Prediction(
        given=names,
        predictions=ranked.head(top),
        newcomer=float(chance[-1]),
        others=float(ranked["probability"][top:].sum()),
        model=fit.model,
        seed=seed,
    )


def _chances(model: Markov, past: Past, before: list[int], candidates: np.ndarray) -> np.ndarray:
    """Each candidate's chance of coming after these members, in the interaction that follows the past."""
    width = len(before) + 1
    members = np.column_stack(np.broadcast_arrays(*before, candidates)).astype(np.int32).reshape(-1)
    known = np.full(len(candidates), past.network.rows)
    evidence = past.evidence(members, np.arange(0, len(members) + 1, width), known)
    return evidence.chances(**model.rule)[width - 1 :: width]


def _after_beginning(
    model: Markov, past: Past, given: np.ndarray, candidates: np.ndarray, otherwise: np.ndarray
) -> np.ndarray:
    """The chances from an urn of what followed the whole beginning, which falls back on the Markov rule."""
    log = past.network
    contexts = beginnings(log.members, log.offsets, np.zeros(log.rows))
    urns, rows = Urns(contexts, log.members, np.repeat(log.weights, log.sizes)), log.member_rows
    first = max(log.rows - fitted_rows(log), 0)
    places = np.arange(log.offsets[first], len(rows))
    deep = places - log.offsets[rows[places]] > 1
    places, chain = places[deep], past.evidence(*past.own_rows(first, log.rows)).chances(**model.rule)[deep]
    seen = urns.counts(contexts[places], log.members[places], log.offsets[rows[places]])
    fit = fit_sequence(partial(seen.chance, otherwise=chain), {"concentration": 3, "discount": 0.5})
    context = beginnings(np.append(given, 0), np.array([0, len(given) + 1]), np.zeros(1))[-1]
    now = urns.counts(np.full(len(candidates), context), candidates, np.full(len(candidates), len(rows)))
    return now.chance(**fit.values, otherwise=otherwise)
