"""Predicting the next member: the event model's conditional logit, refined by a small neural network."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.models.events import defaults, layout as at
from netstore.models.events.estimation import WHOLE, Design, in_standard_order, senders_first
from netstore.models.events.history import RiskSets, RunningHistory
from netstore.models.events.layout import Choices, Rules, Sampling
from netstore.models.events.terms import Term
from netstore.models.interactions import event_times
from netstore.models.protocols import Candidates, Queries
from netstore.networks import Interactions
from netstore.numerics.perceptron import Perceptron
from netstore.numerics.ragged import pair_keys

#: The neural network learns from the latest `MOST_CHOICES`, and needs at least `FEWEST_CHOICES`.
MOST_CHOICES, FEWEST_CHOICES = 80_000, 2_000
#: A predictor's history begins this many rows before the end of the log that it is fitted to.
HISTORY_ROWS = 2_000_000
TRAINING = Sampling(whole=32, partners=12, members=4, draws=20)
#: The logit that the network refines is fitted to about this many tables of candidates, with this penalty.
_LINEAR_TABLES, _RIDGE = 16, 1.0


class Utility(NamedTuple):
    """The logarithm of a candidate's rate: linear in some terms, plus the output of any network."""

    terms: Sequence[Term]
    coefficients: np.ndarray
    network: Perceptron | None = None

    def __call__(self, values: np.ndarray) -> np.ndarray:
        linear = self.coefficients @ values
        return linear if self.network is None else linear + self.network(values.T)


def with_weights(log: Interactions) -> Interactions:
    """Replace the rows' attributes by weights that depend on no later row.

    `once` counts the copies of a row once, and `share` the rows of one sender and time: a message to many
    often stands as many rows. `first` marks a pair's first row, and `visit` one whose sender last had another
    target.
    """
    pair = pair_keys(log.source, log.target, log.directed)
    frame = pl.DataFrame({"time": event_times(log), "source": log.source, "pair": pair, "count": log.weights})
    weights = frame.select(
        once=1 / pl.col("count").sum().over("time", "pair"),
        share=1 / pl.col("count").sum().over("time", "source"),
        first=pl.col("pair").is_first_distinct() / pl.col("count"),
        visit=pl.col("pair").ne_missing(pl.col("pair").shift().over("source")) / pl.col("count"),
    )
    return replace(log, attributes=weights)


def learn_utility(design: Design) -> Utility:
    """Fit a logit to the latest choices of a receiver, and then a neural network to what it leaves."""
    # The history has room for every vertex, and one that is in no row is never at risk here.
    log = with_weights(design.log.without_isolates())
    ends = pl.DataFrame([event_times(log), log.source, log.target])
    rows = np.flatnonzero(ends.select(pl.struct(pl.all()).is_first_distinct()).to_series())
    rows = rows[-max(MOST_CHOICES * log.rows // choice_count(log, design.rules), 1) :]
    design = replace(design, log=log, rows=rows)
    terms = defaults.predicting_terms(design.log, design.rules)
    likelihood = design.likelihood(at.RECEIVER, terms, TRAINING, np.float32)
    tables = likelihood.tables
    spread_out = replace(likelihood, tables=tables[:: len(tables) // _LINEAR_TABLES + 1])
    coefficients = spread_out.maximum(_RIDGE, np.zeros(len(terms))).point
    starts = np.cumsum([0, *(len(table.weight) for table in tables)])
    bounds = np.concatenate(
        [*(t.offsets[:-1] + start for t, start in zip(tables, starts, strict=False)), starts[-1:]]
    )
    chosen = np.concatenate([table.chosen + start for table, start in zip(tables, starts, strict=False)])
    offset = np.concatenate([coefficients @ table.values + np.log(table.weight) for table in tables])
    inputs = np.concatenate(
        [table.values.T for table in tables], out=np.empty((starts[-1], len(terms)), np.float32)
    )
    weights = 1 / log.attributes["once"].to_numpy()[likelihood.rows]
    del likelihood, tables
    network = Perceptron.train(inputs, offset, bounds, chosen, weights, np.random.default_rng(design.seed))
    return Utility(terms, coefficients, network)


def rows_from(log: Interactions, first: int) -> Interactions:
    """The log without its first rows."""
    return log.take(np.arange(first, log.rows)) if first else log


def choice_count(log: Interactions, rules: Rules) -> int:
    """The number of choices of a receiver in a log. An undirected edge has two."""
    return (len(log.members) - log.rows) * (1 + (not rules.directed and log.kind == "edge"))


@dataclass(eq=False)
class EventPredictor:
    """Answers queries from a fitted model.

    Attributes:
        refine: Learns a better utility for receivers than the model's own. It is called on first use.
        skipped: How many of the log's first rows the history leaves out.
    """

    model: Any
    seed: int
    refine: Callable[[], Utility] | None = None
    skipped: int = 0
    _refined: Utility | None = field(default=None, repr=False)

    @property
    def method(self) -> str:
        return f"the {self.model.name} model{', refined by a neural network' if self.refine else ''}"

    def _utility(self, part: int) -> Utility:
        if part == at.SENDER and self.model.risk != "actor":
            raise InputError(
                f"A fit with `risk={self.model.risk!r}` predicts only receivers, so name a source."
            )
        if part == at.SENDER or self.refine is None:
            return Utility(*self.model.part(part))
        self._refined = self._refined or self.refine()
        return self._refined

    def candidates(
        self, log: Interactions, queries: Queries, breadth: int, among: np.ndarray | None = None
    ) -> Iterator[Candidates]:
        """List a small risk set whole. Of a large one, list those near the sender, and controls."""
        model, part = self.model, at.RECEIVER if len(queries.members) else at.SENDER
        utility, log = self._utility(part), senders_first(rows_from(log, self.skipped), model.modes)
        history = RunningHistory(
            utility.terms, model.rules, log.vertices, model.modes, model.covariates, among
        )
        if self._refined is utility:
            log = with_weights(log)
        sampling = WHOLE if among is not None else Sampling(2 * breadth, at.LATEST, 32, breadth, hops=8)
        members, offsets = np.array(queries.members, np.int32), np.array(queries.offsets, np.int64)
        if model.modes and part == at.RECEIVER and among is None:
            for wrong in members[history.state.mode[members] == 1][:1].tolist():
                raise InputError(
                    f"{log.vertices.names[wrong]!r} is of the mode {model.modes[1]!r}. Predictions go from "
                    f"{model.modes[0]!r} to that mode."
                )
        # The controls depend on the query alone, so other queries and later rows do not change its answer.
        rows = np.maximum(queries.rows - self.skipped, 0).astype(np.int64)
        keys, unknown = rows ^ (self.seed % 2**30 << 33), np.full(len(rows), at.NEWCOMER, np.int32)
        times = np.array(queries.times, float) - (self.skipped if log.time is None else 0)
        choices = Choices(rows, times, members, offsets[:-1], offsets[1:], unknown, keys)
        for table in history.tables(history.events(log), choices, part, sampling):
            if table.sizes.all():
                yield _candidates(table, part, utility)


def fitted_predictor(family: Any, log: Interactions, seed: int) -> EventPredictor:
    """Fit the model to the end of a log. If there are enough choices, a neural network will refine it."""
    skipped = max(log.rows - HISTORY_ROWS, 0)
    log = rows_from(log, skipped)
    options = family.prediction_options(log) | {"simultaneous": True, "ridge": _RIDGE, "clock": True}
    model = family.estimate(log, seed=seed, **options).model
    if choice_count(log, model.rules) < FEWEST_CHOICES:
        return EventPredictor(model, seed)
    design = Design(
        in_standard_order(log, model.modes, seed),
        model.rules,
        model.modes,
        None,
        np.arange(log.rows),
        True,
        seed,
    )
    return EventPredictor(model, seed, partial(learn_utility, design), skipped)


def _candidates(table: RiskSets, part: int, utility: Utility) -> Candidates:
    query = table.per_candidate(np.arange(table.choices.start, table.choices.stop))
    shares, _ = table.softmax(utility(table.values))
    return Candidates(query, table.target if part else table.source, shares / table.weight, table.weight)
