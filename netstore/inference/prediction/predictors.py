"""Choosing and fitting a predictor, and reading the likeliest vertices off its answers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from netstore.core.errors import FitError, InputError
from netstore.models.contract import Fit, Model, model_class
from netstore.models.interactions import event_pairs
from netstore.models.protocols import Candidates, Predictor, Queries
from netstore.models.registry import PREDICTORS
from netstore.networks import Interactions
from netstore.numerics.ragged import pair_keys
from netstore.stats.ordering import as_sequence, has_order

ModelLike = str | type[Model] | Fit | None

#: A query scores at least `BREADTH` candidates. Few queries share `CHEAP_CANDIDATES` among them instead.
BREADTH, CHEAP_CANDIDATES = 150, 500_000


def fit_predictor(model: ModelLike, log: Interactions, recency: bool | None, seed: int) -> Predictor:
    """Use a fit as it is, or fit a model: by default the first of `PREDICTORS` that suits the data."""
    if not isinstance(model, Fit):
        family = model_class(model) if model else _default(log, recency)
        family = family.for_network(log)
        if family.can("predict_in_time") and recency is None:
            return family.fit_predictor(log, seed)
        if not family.can("predict"):
            how = "" if recency is None else " with `recency`"
            raise InputError(f"The {family.name} model cannot predict the next member{how}.")
        options = {"seed": seed} | ({} if recency is None else {"recency": recency})
        model = family.estimate(log, **family.fit_options(options))
    if model.model is None:
        raise FitError(
            f"The {model.name} likelihood has no maximum here, so there is no model to predict with."
        )
    return (
        model.model.predictor(seed) if model.model.can("predict_in_time") else OneAtATime(model.model, seed)
    )


def _default(log: Interactions, recency: bool | None) -> type[Model]:
    *preferred, last = map(model_class, PREDICTORS)
    suited = (family for family in preferred if family.compared_by_default(log) and family.quick(log, {}))
    if log.modes and not last.two_mode_version and has_order(log):
        return preferred[0]
    return next(suited, last) if recency is None else last


@dataclass(frozen=True)
class OneAtATime:
    """Answers each query with a model's `next_member`, which reads the whole past every time."""

    model: Model
    seed: int

    @property
    def method(self) -> str:
        return f"the {self.model.name} model"

    def candidates(
        self, log: Interactions, queries: Queries, breadth: int, among: np.ndarray | None = None
    ) -> Iterator[Candidates]:
        vertices = np.append(np.arange(len(log.vertices)), -1)
        for query, rows in enumerate(queries.rows.tolist()):
            past = log if rows == log.rows else log.take(np.arange(rows))
            given = queries.members[queries.offsets[query] : queries.offsets[query + 1]]
            if (given < 0).any():
                raise InputError(
                    f"The {self.model.name} model cannot predict for a source that is not in the log."
                )
            sequence = as_sequence(past, 0, np.random.default_rng(self.seed))
            probability = self.model.next_member(sequence, given)
            if not past.has_loops:
                probability[given[-1:] if log.kind == "path" else given] = 0
            listed = np.flatnonzero(probability)
            probability = probability[listed] / probability.sum()
            yield Candidates(np.full(len(listed), query), vertices[listed], probability, np.ones(len(listed)))


class FirstTies:
    """The row in which each pair first interacted."""

    def __init__(self, log: Interactions) -> None:
        self._directed = log.directed
        keys, rows = event_pairs(log, log.directed)
        keys, places = np.unique(keys, return_index=True)
        self._keys, self._rows = np.append(keys, 2**63 - 1), np.append(rows[places], log.rows)

    def exist(self, source: np.ndarray, target: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Say of each pair whether it interacted in the log's first `rows`."""
        keys = pair_keys(np.maximum(source, 0), np.maximum(target, 0), self._directed)
        place = np.searchsorted(self._keys, keys)
        return (self._keys[place] == keys) & (self._rows[place] < rows) & (np.minimum(source, target) >= 0)


class Ranked(NamedTuple):
    """Each query's likeliest vertices in order, and its probabilities of a newcomer and of a new tie."""

    query: np.ndarray
    vertex: np.ndarray
    probability: np.ndarray
    newcomer: np.ndarray
    new_tie: np.ndarray


def likeliest(predictor: Predictor, log: Interactions, queries: Queries, top: int, new: bool) -> Ranked:
    """Answer queries. With `new`, the probabilities are given that the tie is one that has not been seen."""
    count, ties = len(queries.rows), FirstTies(log) if new else None
    breadth = max(BREADTH, 3 * top, CHEAP_CANDIDATES // max(count, 1))
    newcomer, totals = np.zeros(count), np.ones(count)
    parts = [(np.empty(0, int), np.empty(0, int), np.empty(0))]
    for query, vertex, probability, weight in predictor.candidates(log, queries, breadth):
        if ties is not None:
            anchors = queries.offsets[query + 1] - 1 if log.kind == "path" else queries.offsets[query]
            probability = probability * ~ties.exist(queries.members[anchors], vertex, queries.rows[query])
            totals[query[0] : query[-1] + 1] = np.bincount(query - query[0], probability * weight)
            probability /= np.maximum(totals[query], 1e-300)
        newcomer[query[vertex < 0]] = probability[vertex < 0]
        # A control may have been drawn twice.
        _, kept = np.unique(pair_keys(query, vertex + 1, True), return_index=True)
        kept = kept[(vertex[kept] >= 0) & (probability[kept] > 0)]
        kept = kept[np.lexsort((-probability[kept], query[kept]))]
        kept = kept[np.arange(len(kept)) - np.searchsorted(query[kept], query[kept]) < top]
        parts.append((query[kept], vertex[kept], probability[kept]))
    query, vertex, probability = map(np.concatenate, zip(*parts, strict=True))
    return Ranked(query, vertex, probability, newcomer, totals)
