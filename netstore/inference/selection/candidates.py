"""The laws that a comparison sets against Hollywood, each of which adds some dependence to it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from netstore.models.relational.markov import fit_rule
from netstore.models.relational.markov_evidence import Past, Rows
from netstore.models.relational.relative import label_column
from netstore.models.relational.sequential import SequentialFit, fit_sequence
from netstore.models.relational.sized import follows_another
from netstore.models.relational.tallies import UrnCounts, Urns, beginnings
from netstore.networks import Interactions
from netstore.networks.columns import pair_keys
from netstore.stats.ordering import reversed_places


@dataclass(frozen=True, eq=False)
class Rival:
    """A fit, its scores for the held-out members in one or two orders, and the models that it holds."""

    fit: SequentialFit
    scores: list[np.ndarray]
    special_cases: tuple[str, ...]


def rivals(
    sequence: Interactions, tuned: int, held: int, recency: bool, label: str | None
) -> dict[str, Rival]:
    """Each law that applies, simplest first: fitted on the rows from `tuned`, and scored from `held`."""
    past, scored = Past(sequence, tuned), Rows.of(sequence, held)
    parts = [Rows.of(sequence, tuned, held), scored]
    if not sequence.directed:
        parts.append(scored._replace(members=scored.members[reversed_places(scored.offsets)]))
    evidence = [past.evidence(rows) for rows in parts]
    found: dict[str, Rival] = {}

    def by_context(contexts: Callable[[Rows], np.ndarray]) -> Rival:
        """Weights of its own for each context, learnt as the data come and shrunk toward Hollywood's."""
        weights = np.repeat(sequence.weights, sequence.sizes)
        urns = Urns(contexts(Rows.of(sequence, 0)), sequence.members, weights)
        ends = [np.repeat(sequence.offsets[rows.known], np.diff(rows.offsets)) for rows in parts]
        tuning, *held_out = (
            partial(_chances, known.shared, urns.counts(contexts(rows), rows.members, end))
            for rows, known, end in zip(parts, evidence, ends, strict=True)
        )
        theta = 1 + evidence[0].shared.distinct.max()
        fit = fit_sequence(tuning, {"alpha": 0.3, "theta": theta, "concentration": 30, "discount": 0.5})
        simpler = ("hollywood", *(name for name in found if name != "markov"))
        return Rival(fit, [np.log(chances(**fit.values)) for chances in held_out], simpler)

    if sequence.directed and sequence.rows < len(sequence.members):
        found["components"] = by_context(lambda rows: follows_another(rows.offsets).astype(np.int32))
    fit = fit_rule(evidence[:1], sequence.directed, recency)
    found["markov"] = Rival(
        fit, [np.log(known.chances(**fit.values)) for known in evidence[1:]], ("hollywood",)
    )
    found["propensity"] = by_context(partial(_beginnings, np.zeros(sequence.rows, np.int32)))
    if label is not None:
        labels = label_column(sequence, label).rank("dense").fill_null(0).to_numpy()
        found["relative-propensity"] = by_context(partial(_beginnings, labels))
    return found


def _chances(
    shared: UrnCounts, own: UrnCounts, alpha: float, theta: float, concentration: float, discount: float
) -> np.ndarray:
    return own.chance(concentration, discount, shared.hollywood(alpha, theta))


def _beginnings(labels: np.ndarray, rows: Rows) -> np.ndarray:
    """For each member, a hash of its row's label, size and earlier members.

    To learn which member follows each beginning is to learn a table of whole interactions.
    """
    return beginnings(rows.members, rows.offsets, pair_keys(labels[rows.known], np.diff(rows.offsets), True))
