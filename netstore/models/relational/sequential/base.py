"""The base of the models defined by the predictive rule in `rule.py`, and the data that fit them."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from netstore.core.errors import InputError
from netstore.core.options import whole_number
from netstore.core.results import counted
from netstore.core.seeds import Seed, resolve_seed
from netstore.models.context import FIRST_INTERACTIONS, WINDOW
from netstore.models.interactions import require_rows
from netstore.models.relational.sequential.likelihood import Optimum, SequentialFit, maximise_product
from netstore.models.relational.sequential.rule import Rule
from netstore.models.relational.sequential.statistics import Past, ScoredRows, Statistics
from netstore.models.sizes import SizedModel
from netstore.models.streams import InteractionStream
from netstore.networks import Interactions
from netstore.stats.ordering import as_sequence, has_order, rows_holding

#: By default a fit scores at most this many of the latest members, given all before them.
LATEST = 200_000
#: A fit in a comparison scores this many.
LATEST_IN_COMPARISON = 16_000
#: Candidates for the next member are scored this many members at a time, which bounds the memory.
_CHUNK = 1 << 17


class SequentialModel(SizedModel):
    """A model that is defined by a `Rule`. Its likelihood is exact, but it is not edge exchangeable."""

    @property
    @abstractmethod
    def rule(self) -> Rule:
        """The parameters that set the members' probabilities."""

    @classmethod
    def contexts(cls, options: Mapping[str, Any]) -> frozenset[str]:
        return frozenset({FIRST_INTERACTIONS, WINDOW})

    @classmethod
    def prediction_options(cls, network: Interactions) -> dict[str, Any]:
        return {"latest": LATEST_IN_COMPARISON}

    def row_labels(self, network: Interactions) -> np.ndarray | None:
        """Each row's label as a number, if the rule uses labels."""
        return None

    def arrivals(self, rng: np.random.Generator, past: Interactions | None = None) -> InteractionStream:
        from netstore.models.relational.sequential.sampler import RuleStream

        return RuleStream(self, rng, past)

    def score(self, network: Interactions, first: int) -> np.ndarray:
        """A counted row is scored once, and then enters the urns with its whole count."""
        with np.errstate(divide="ignore"):
            return np.log(Statistics(Past(network, first, self.row_labels(network))).probabilities(self.rule))

    def log_prob(self, network: Interactions) -> float:
        """The probability of this sequence of ordered members, up to the vertices' names."""
        if network.size != network.rows:
            raise InputError(
                f"The {self.name} probability depends on the order of events, which counted rows hide."
            )
        return float(self.score(network, 0).sum()) + self.size_distribution.log_prob(network)

    def _next_member(self, sequence: Interactions, given: np.ndarray) -> np.ndarray:
        """Score every candidate. An undirected hyperedge has no last member, so each takes a turn as that."""
        past = Past(sequence, sequence.rows, given=given.tolist())
        unordered = sequence.kind == "hyperedge" and not sequence.directed and len(given)
        starts = given[:, None] if unordered else given[None, :]
        candidates = np.append(np.flatnonzero(sequence.degrees), len(sequence.vertices))
        probability, width = np.zeros(len(sequence.vertices) + 1), starts.shape[1] + 1
        for start in starts:
            for part in np.array_split(
                candidates, min(len(candidates) * width // _CHUNK + 1, len(candidates))
            ):
                members = np.column_stack(np.broadcast_arrays(*start, part)).astype(np.int32).reshape(-1)
                rows = ScoredRows(
                    members, np.arange(0, len(members) + 1, width), np.full(len(part), sequence.rows)
                )
                probability[part] += Statistics(past, rows).probabilities(self.rule)[width - 1 :: width]
        return probability / len(starts)


class TrainingSet:
    """The members that a fit scores: the `latest`, and a tenth as many of the first, given all before each.

    The first members say the most about newcomers and first meetings.
    """

    def __init__(
        self, network: Interactions, latest: int, seed: Seed, labels: Any = lambda rows: None
    ) -> None:
        require_rows(network)
        whole_number(latest, "latest", 1)
        self.network, self.seed = network, resolve_seed(seed)
        singles = rows_holding(network, latest)
        sequence = as_sequence(network, singles, np.random.default_rng(self.seed))
        first = max(sequence.rows - singles, 0)
        # Counted rows in no order stand first in the sequence as blocks, which are not draws from the model.
        opening = 0 if network.size > network.rows and not has_order(network) else min(singles // 10, first)
        pieces = (
            [(sequence.take(np.arange(opening)), 0), (sequence, first)] if opening else [(sequence, first)]
        )
        self.parts = [Statistics(Past(rows, start, labels(rows))) for rows, start in pieces]
        self.rows = opening + sequence.rows - first
        self.positions = np.concatenate([part.positions for part in self.parts])
        #: Where the search for the Hollywood rule's parameters starts.
        self.start = {"alpha": 0.3, "theta": 1 + self.parts[-1].shared.distinct.max() / 5}

    def maximise(self, rule_of: Any, start: Mapping[str, float]) -> Optimum:
        """Find the best values, where `rule_of` turns values by name into a `Rule`."""

        def probabilities(values: Mapping[str, float]) -> np.ndarray:
            return np.concatenate([part.probabilities(rule_of(values)) for part in self.parts])

        return maximise_product(probabilities, start)

    def result(
        self, model: SequentialModel, best: Optimum, level: float, result: Any = SequentialFit, **fields: Any
    ) -> Any:
        """The fit of a model at its optimum, with notes on what was scored."""
        network, notes = self.network, []
        if self.rows < network.size:
            method = f"maximum likelihood on {counted(self.rows, 'row')} given the rest"
            fields |= {"method": method, "log_likelihood": None}
        if not has_order(network):
            notes.append("The order of events is not known, so the rows were read in a random order.")
        if not network.directed:
            notes.append("Members have no order here, so each interaction was given one at random.")
        notes = [*fields.pop("notes", ()), *notes]
        return result.at(best, model, network, level, seed=self.seed, notes=tuple(notes), **fields)
