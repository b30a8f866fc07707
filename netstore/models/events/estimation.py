"""Fitting a relational event model: the risk sets of its choices, the estimates and their residuals."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.core.results import listed
from netstore.models.adequacy import Diagnostic
from netstore.models.events import layout as at, terms as vocabulary
from netstore.models.events.fit import Coefficient
from netstore.models.events.history import RiskSets, RunningHistory, choices_in
from netstore.models.events.layout import DYAD, RECEIVER, SENDER, Choices, Events, Rules, Sampling
from netstore.models.events.likelihood import Likelihood
from netstore.models.events.terms import Term
from netstore.networks import Interactions
from netstore.networks.interactions import KINDS
from netstore.numerics.newton import estimates
from netstore.stats.modes import in_mode

PARTS = {"sender": SENDER, "receiver": RECEIVER, "dyad": DYAD}
#: Whole risk sets are used while they hold up to `CHEAP_CELLS` statistics. More than `MAX_CELLS` are refused.
CHEAP_CELLS, MAX_CELLS = 25_000_000, 1_000_000_000
#: The controls for each choice, and the most choices of a part whose likelihood is used, by default.
CONTROLS, CHOICES = 16, 100_000
WHOLE = Sampling(2**31)


def with_controls(controls: int, part: int) -> Sampling:
    """Sample each risk set with about this many controls. A pair's are shared between its two ends."""
    if part == DYAD:
        return Sampling(0, 2, 2, math.ceil(math.sqrt(controls)))
    return Sampling(controls + 8, min(controls // 2, at.LATEST), 2, controls)


def two_modes(log: Interactions) -> list[str] | None:
    """The senders' and the receivers' mode, if every edge joins the two in the same direction."""
    if not log.vertices.modes or log.kind != "edge" or not log.rows:
        return None
    modes = list(log.vertices.modes)
    second = in_mode(log, modes[1])
    sources = second[log.source]
    if (sources == second[log.target]).any() or (log.directed and sources.any() != sources.all()):
        return None
    return modes[::-1] if log.directed and sources[0] else modes


def rules_of(kind: str, directed: bool, loops: bool, open_population: bool, modes: Any) -> Rules:
    """The rules of a model. An undirected edge between two modes is read as going from the first."""
    two_mode = bool(modes)
    return Rules(KINDS.index(kind), directed or two_mode, loops and not two_mode, open_population, two_mode)


def senders_first(log: Interactions, modes: Sequence[str] | None) -> Interactions:
    """Undirected two-mode edges, with the vertex of the first mode first. Other logs as they are."""
    if log.directed or not modes:
        return log
    backward = in_mode(log, modes[1])[log.source]
    pairs = log.members.reshape(-1, 2)
    return replace(log, members=np.where(backward[:, None], pairs[:, ::-1], pairs).ravel())


def in_standard_order(log: Interactions, modes: Sequence[str] | None, seed: int) -> Interactions:
    """Give undirected members the order in which they are fitted, so that a file's own order has no effect.

    Two-mode edges start with the first mode. Otherwise the vertices are numbered by name, and members are
    ordered by number or, in a hyperedge, at random.
    """
    if log.directed or modes:
        return senders_first(log, modes)
    order = log.vertices.names.arg_sort().to_numpy()
    members, rows = np.argsort(order)[log.members], log.member_rows
    if log.kind == "edge":
        members = np.sort(members.reshape(-1, 2)).ravel()
    elif log.kind == "hyperedge":
        members = members[np.lexsort((members, rows))]
        members = members[np.lexsort((np.random.default_rng(seed).random(len(rows)), rows))]
    return replace(log, vertices=log.vertices.take(order), members=members)


class PartFit(NamedTuple):
    """The estimates of one part, and the finite values that stand for them in the fitted model."""

    coefficients: dict[str, Coefficient]
    values: dict[str, float]
    log_likelihood: float


@dataclass(frozen=True, eq=False)
class Design:
    """A log, and how the choices in it become the strata of a conditional logit.

    Attributes:
        rows: The rows whose choices are listed.
        simultaneous: Whether rows with one time do not see one another.
        start: When observation began, if the times are part of the likelihood.
    """

    log: Interactions
    rules: Rules
    modes: Sequence[str] | None
    covariates: Mapping[str, Any] | None
    rows: np.ndarray
    simultaneous: bool
    seed: int
    start: float | None = None

    @cached_property
    def both_ways(self) -> bool:
        """Whether each event is counted in both directions, with half its weight."""
        return not self.rules.directed and self.log.kind == "edge"

    def cells(self, part: int, terms: int) -> int:
        """About how many statistics the whole risk sets of a part hold."""
        choices = len(self.rows) * (1 + self.both_ways) * max(len(self.log.members) / self.log.rows - 1, 1)
        return int(choices * len(self.log.vertices) ** (2 if part == DYAD else 1) * max(terms, 4))

    def _choices(self, events: Events, part: int) -> tuple[Choices, np.ndarray]:
        """The choices of a part, and the row of each."""
        rows = self.rows
        seen = np.searchsorted(events.times, events.times[rows]) if self.simultaneous else rows
        if not self.both_ways:
            choices, owner = choices_in(events, rows, part, seen, self.seed)
            return choices, rows[owner]
        pairs, rows = events.members.reshape(-1, 2)[rows], np.repeat(rows, 2)
        members = np.hstack([pairs, pairs[:, ::-1]]).ravel()
        both = Events(members, np.arange(0, len(members) + 1, 2), events.times[rows], events.amounts)
        return choices_in(both, np.arange(len(rows)), part, np.repeat(seen, 2), self.seed)[0], rows

    def _history(self, terms: Sequence[Term]) -> RunningHistory:
        return RunningHistory(terms, self.rules, self.log.vertices, self.modes, self.covariates)

    def likelihood(
        self, part: int, terms: Sequence[Term], sampling: Sampling, dtype: type = float
    ) -> Likelihood:
        """List a part's candidates and their statistics."""
        history = self._history(terms)
        events = history.events(self.log)
        choices, rows = self._choices(events, part)
        listed = history.tables(events, choices, part, sampling)
        tables = [replace(table, values=table.values.astype(dtype, copy=False)) for table in listed]
        if any((table.chosen < 0).any() for table in tables):
            raise InputError("An interaction holds a vertex twice, so it needs `loops=True`.")
        counts = events.amounts[0, rows] / (1 + self.both_ways)
        if self.start is None:
            return Likelihood(tables, counts, rows)
        if sampling != WHOLE:
            unknown = choices._replace(cases=np.full_like(choices.cases, at.NEWCOMER))
            tables = list(_with_cases(self._history(terms).tables(events, unknown, part, sampling), tables))
        # Each undirected pair is listed twice in each of two choices.
        gaps = np.diff(events.times, prepend=self.start)[rows] / (1 + 3 * self.both_ways)
        return Likelihood(tables, counts, rows, gaps)

    def statistics(self, part: int, terms: Sequence[Term], sampling: Sampling) -> pl.DataFrame:
        """A part's candidates as a frame."""
        likelihood, frames = self.likelihood(part, terms, sampling), []
        names = self.log.vertices.names.extend_constant(None, 1)
        for table in likelihood.tables:
            choice = table.per_candidate(np.arange(table.choices.start, table.choices.stop))
            with np.errstate(divide="ignore"):
                columns = {
                    "choice": choice,
                    "row": likelihood.rows[choice],
                    "source": names.gather(table.source),
                    "target": names.gather(table.target),
                    "chosen": np.arange(len(choice)) == table.per_candidate(table.chosen),
                    "count": likelihood.counts[choice],
                    "offset": np.log(table.weight),
                }
            statistics = {term.label: values for term, values in zip(terms, table.values, strict=True)}
            frames.append(pl.DataFrame(columns | statistics))
        return pl.concat(frames)

    def fit(
        self,
        part: int,
        terms: Sequence[Term],
        asked: Sequence[Term],
        sampling: Sampling,
        ridge: float,
        level: float,
    ) -> PartFit:
        """Maximise a part's likelihood. A collinear term is left out, or refused if it was `asked` for."""
        likelihood, kept = self.likelihood(part, terms, sampling), np.ones(len(terms), bool)
        if not likelihood.tables:
            return PartFit({}, {}, 0.0)
        for term, others in ({} if ridge else likelihood.dependent_terms()).items():
            if terms[term] in asked:
                raise InputError(_dependence(terms[term], [terms[other] for other in others]))
            kept[term] = False
        while True:
            likelihood, terms = likelihood.keeping(kept), [t for t, k in zip(terms, kept, strict=True) if k]
            start = np.zeros(len(terms))
            if likelihood.exposure is not None:
                exposed = sum(t.sums(t.weight) @ likelihood.exposure[t.choices] for t in likelihood.tables)
                start[terms.index(Term("baseline"))] = math.log(likelihood.counts.sum() / exposed)
            best = likelihood.maximum(ridge, start)
            # Of several versions of a statistic that separate the data, only the first is kept.
            infinite = [term for term, finite in zip(terms, best.finite, strict=True) if not finite]
            redundant = [
                t
                for k, t in enumerate(infinite)
                if t not in asked and t.name in {u.name for u in infinite[:k]}
            ]
            if not redundant:
                break
            kept = np.array([term not in redundant for term in terms])
        model_errors = np.sqrt(np.abs(np.diag(best.covariance)))
        robust = terms and not ridge
        variances = likelihood.robust_variances(best, len(self.log.vertices)) if robust else model_errors**2
        found = estimates(best.point, variances, best.limits, level)
        coefficients = {
            term.label: Coefficient(**vars(each), model_se=each.se and float(se))
            for term, each, se in zip(terms, found, model_errors, strict=True)
        }
        values = dict(zip(coefficients, best.point.tolist(), strict=True))
        return PartFit(coefficients, values, best.log_likelihood)

    def residual_checks(self, part: int, terms: Sequence[Term], values: np.ndarray) -> list[Diagnostic]:
        """Compare how often events have some traits with the sum of their fitted probabilities."""
        traits = {words: vocabulary.parse(term)[0] for words, term in _TRAITS.items()}
        one_way = self.rules.two_mode or not self.rules.directed
        traits = {
            words: term
            for words, term in traits.items()
            if part in (DYAD, term.part) and not (one_way and term.name in ("reciprocity", "ps_abba"))
        }
        likelihood = replace(self, start=None).likelihood(
            part, [*terms, *traits.values()], with_controls(CONTROLS, part)
        )
        observed, expected, variance = np.zeros((3, len(traits)))
        for table in likelihood.tables:
            has, counts = table.values[len(terms) :] >= 1, likelihood.counts[table.choices]
            probability = table.sums(has * table.softmax(values @ table.values[: len(terms)])[0])
            observed += has[:, table.chosen] @ counts
            expected += probability @ counts
            variance += (probability * (1 - probability)) @ counts**2 * (1 + self.both_ways)
        checks, events = [], likelihood.counts.sum()
        for words, seen, mean, spread in zip(traits, observed, expected, np.sqrt(variance + 1), strict=True):
            if seen > events / 2:
                words, seen, mean = f"do not {words}", events - seen, events - mean
            p_value = math.erfc(abs(seen - mean) / spread / math.sqrt(2))
            statistic = f"the number of events (of {events:,.0f} checked) that {words}"
            if seen + mean > 1e-6:
                checks.append(Diagnostic(statistic, float(seen), float(mean), p_value))
        return checks


_TRAITS = {
    "repeat an earlier pair": "inertia",
    "go to an earlier source": "reciprocity",
    "go to the sender's latest partner": "rrank_partner",
    "go to a partner's recent partner": "shared_partners(latest=8)",
    "answer the previous event": "ps_abba",
    "come from an earlier sender": "outdegree_sender",
    "keep the previous event's sender": "ps_abay",
}


def _with_cases(controls: Iterator[RiskSets], tables: Sequence[RiskSets]) -> Iterator[RiskSets]:
    """Put each case, with no weight, before controls drawn without it, whose total rate is unbiased."""
    columns = ("source", "target", "values")
    cases = {name: np.hstack([getattr(t, name)[..., t.chosen] for t in tables]) for name in columns}
    for table in controls:
        starts, offsets = table.offsets[:-1], table.offsets + np.arange(len(table.offsets))
        added = {
            n: np.insert(getattr(table, n), starts, cases[n][..., table.choices], axis=-1) for n in columns
        }
        yield RiskSets(
            table.choices, offsets, offsets[:-1], weight=np.insert(table.weight, starts, 0), **added
        )


def _dependence(term: Term, others: Sequence[Term]) -> str:
    if not others:
        return f"The term {term.label} is the same for every candidate, so it has no effect. Remove it."
    named = listed([other.label for other in others])
    return f"The term {term.label} is collinear with {named} in these data. Remove one of them."
