"""The sufficient statistics of the predictive rule in `rule.py`, and the probabilities that they give."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from netstore.models.relational.sequential.hops import HopCounts, Hops
from netstore.models.relational.sequential.rule import MEMBER_WINDOWS, PARTNER_WINDOWS, Context, Rule
from netstore.models.relational.sequential.urns import Appearances, UrnCounts, Urns
from netstore.networks import Interactions
from netstore.numerics.ragged import distinct, key_pairs, pair_keys
from netstore.stats.ordering import rows_holding

#: A long past is searched for contexts this many members at a time, which bounds the memory.
_CHUNK = 1 << 18
#: The base of the rolling hash of members, and its inverse modulo 2**64.
_BASE = 0x9E3779B97F4A7C15
_INVERSE = pow(_BASE, -1, 2**64)


class ScoredRows(NamedTuple):
    """Rows of members to score. Row `i` comes straight after the first `known[i]` rows of a sequence."""

    members: np.ndarray
    offsets: np.ndarray
    known: np.ndarray

    @classmethod
    def of(cls, sequence: Interactions, first: int, last: int | None = None) -> ScoredRows:
        """A sequence's own rows from `first` up to `last`, or to its end."""
        offsets = sequence.offsets[first : None if last is None else last + 1]
        members = sequence.members[offsets[0] : offsets[-1]]
        return cls(members, offsets - offsets[0], first + np.arange(len(offsets) - 1))

    def per_member(self, row_values: np.ndarray) -> np.ndarray:
        """Repeat a value of each row for each of its members."""
        return np.repeat(row_values, np.diff(self.offsets))

    @property
    def positions(self) -> np.ndarray:
        """How many members stand before each one in its row."""
        return np.arange(len(self.members)) - self.per_member(self.offsets[:-1])

    def context_keys(self, context: Context, labels: np.ndarray | None) -> np.ndarray:
        """A 64-bit hash of each member's context, or 0 where the context's urns are not used."""
        places, positions = np.arange(len(self.members)), self.positions
        powers, inverses = (np.cumprod(np.full(len(places), base, np.uint64)) for base in (_BASE, _INVERSE))
        terms = pl.Series(self.members).hash().to_numpy() * powers
        sums = np.cumsum(terms) - terms
        keys = (sums - sums[places - np.minimum(positions, context.lags)]) * inverses
        keys += pl.Series(np.minimum(positions, max(context.lags, 1))).hash(1).to_numpy()
        if context.whole_row:
            label = np.zeros_like(self.known) if labels is None else labels[self.known]
            rows = pl.Series(pair_keys(label, np.diff(self.offsets), True))
            keys += self.per_member(rows.hash(2).to_numpy())
        return np.where((context.first <= positions) & (positions <= context.last), keys, 0)


class HopStatistics(NamedTuple):
    """For each later member: its counts among the vertices that came after, and before, the member before."""

    after: UrnCounts
    before: UrnCounts
    recently_after: np.ndarray
    recently_before: np.ndarray


class Past:
    """A sequence of interactions, indexed to give the urns' counts before any row from `first` on.

    Of the rows before `first` it keeps only the counts, and what the windows of recency can reach: the last
    members, and the last hops of each vertex that is in a later row or is `given`. Those are indexed with a
    weight of 0, since they have been counted. Each index is built when it is first needed.

    Args:
        sequence: The interactions, in order.
        first: The first row that is scored.
        labels: Each row's label as a number, for contexts that use it.
        given: The beginning of a row that follows the sequence, which may be scored too.
    """

    def __init__(
        self, sequence: Interactions, first: int, labels: np.ndarray | None = None, given: Sequence[int] = ()
    ) -> None:
        self.sequence, self.first, self.labels, self._given = sequence, first, labels, list(given)
        self._context_urns: dict[Context, tuple[np.ndarray, np.ndarray, Urns]] = {}
        members, start = sequence.members, sequence.offsets[first]
        self.members_left_out = max(start - MEMBER_WINDOWS[-1], 0)
        weights = np.repeat(sequence.weights[first:], sequence.sizes[first:])
        # One more vertex stands for every newcomer.
        degrees = np.append(sequence.degrees, 0)
        np.subtract.at(degrees, members[start:], weights)
        weights = np.pad(weights, (start - self.members_left_out, 0))
        self.appearances = Appearances(members[self.members_left_out :], weights, degrees)

    @cached_property
    def _hop_urns(self) -> tuple[int, HopCounts, Urns, Urns | None]:
        sequence, vertices = self.sequence, len(self.sequence.vertices) + 1
        asked = np.zeros(vertices, bool)
        asked[ScoredRows.of(sequence, self.first).members] = asked[self._given] = True
        earlier = Hops.of(sequence, 0, self.first)
        latest = earlier.latest(asked, PARTNER_WINDOWS[-1])
        counts = HopCounts(earlier, vertices, sequence.directed)
        indexed = Hops(*map(np.append, latest, Hops.of(sequence, self.first, sequence.rows)))
        source, target, weights = indexed if sequence.directed else indexed.both_ways()
        after = Urns(source, target, weights, known=counts.after(source, target).same > 0)
        before = Urns(target, source, weights) if sequence.directed else None
        return len(earlier.source) - len(latest.source), counts, after, before

    def hop_statistics(self, scored: ScoredRows, later: np.ndarray) -> HopStatistics:
        """Look up the hop to each of the members that are marked as `later`."""
        left_out, earlier, after, before = self._hop_urns
        hops = scored.per_member(self.sequence.offsets[scored.known] - scored.known)[later] - left_out
        hops *= 1 if self.sequence.directed else 2
        pairs, nothing = (scored.members[:-1][later[1:]], scored.members[later]), np.zeros(len(hops))
        return HopStatistics(
            after.counts(*pairs, hops).plus(earlier.after(*pairs)),
            before.counts(*pairs, hops).plus(earlier.before(*pairs)) if before else UrnCounts(*[nothing] * 3),
            after.recent(*pairs, hops, PARTNER_WINDOWS),
            before.recent(*pairs, hops, PARTNER_WINDOWS) if before else nothing,
        )

    def context_counts(self, scored: ScoredRows, context: Context) -> UrnCounts:
        """Look up each member in the urn of its context."""
        if context not in self._context_urns:
            self._context_urns[context] = self._index(context)
        asked, places, urns = self._context_urns[context]
        ends = np.searchsorted(places, scored.per_member(self.sequence.offsets[scored.known]))
        return urns.counts(
            np.searchsorted(asked, scored.context_keys(context, self.labels)), scored.members, ends
        )

    def _index(self, context: Context) -> tuple[np.ndarray, np.ndarray, Urns]:
        """The contexts that can be asked about, the places of the members in them, and their urns."""
        sequence, given = self.sequence, np.array([*self._given, 0], np.int32)
        candidates = [
            ScoredRows.of(sequence, self.first),
            ScoredRows(given, np.array([0, len(given)]), np.zeros(1, int)),
        ]
        asked = distinct(np.concatenate([rows.context_keys(context, self.labels) for rows in candidates]))
        wanted, step = pl.Series(asked[asked > 0]).implode(), rows_holding(sequence, _CHUNK)

        def events(first: int, last: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            """The places of the members of some rows, their keys of context and member, and their weights."""
            rows = ScoredRows.of(sequence, first, last)
            contexts = rows.context_keys(context, self.labels)
            found = np.flatnonzero(pl.Series(contexts).is_in(wanted).to_numpy())
            keys = pair_keys(np.searchsorted(asked, contexts[found]), rows.members[found], True)
            counts = (
                np.ones(last - first, np.int8) if sequence.count is None else sequence.weights[first:last]
            )
            return sequence.offsets[first] + found, keys, rows.per_member(counts)[found]

        # No query falls among the rows before `first`, so there each key is one event with its total weight.
        starts = range(0, self.first or 1, step)
        chunks = (events(first, min(first + step, self.first))[1:] for first in starts)
        earlier, totals = _totals(*map(np.concatenate, zip(*chunks, strict=True)))
        places, keys, weights = events(self.first, sequence.rows)
        urns = Urns(*key_pairs(np.append(earlier, keys)), np.append(totals, weights))
        return asked, np.append(np.full(len(earlier), -1), places), urns


def _totals(keys: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys, and the sum of the weights of each."""
    if weights.max(initial=1) == 1:
        return np.unique(keys, return_counts=True)
    keys, numbers = np.unique(keys, return_inverse=True)
    return keys, np.bincount(numbers, weights).astype(np.int64)


class Statistics:
    """The counts that give the probabilities of the `scored` members. Each is looked up on first use."""

    def __init__(self, past: Past, scored: ScoredRows | None = None) -> None:
        self._past, self.scored = past, scored or ScoredRows.of(past.sequence, past.first)
        members, offsets, known = self.scored
        self._ends = self.scored.per_member(past.sequence.offsets[known]) - past.members_left_out
        self.positions = self.scored.positions
        self._later = self.positions > 0
        self.shared = past.appearances.counts(members, offsets, self._ends)
        self._contexts: dict[Context, UrnCounts] = {}

    @cached_property
    def _recently(self) -> np.ndarray:
        return self._past.appearances.recent(self.scored.members, self._ends, MEMBER_WINDOWS)

    @cached_property
    def _hops(self) -> HopStatistics:
        return self._past.hop_statistics(self.scored, self._later)

    @cached_property
    def _returns(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For the last member but one, and for the first: where a return is possible, and where made."""
        members, offsets, _ = self.scored
        first = self.scored.per_member(members[offsets[:-1]])
        return [
            (self.positions >= 2, members == np.roll(members, 2)),
            (self.positions >= 3, members == first),
        ]

    def probabilities(self, rule: Rule) -> np.ndarray:
        """Each member's probability under the rule."""
        return self.higher_order(self.first_order(rule), rule)

    def first_order(self, rule: Rule) -> np.ndarray:
        """Each member's probability under steps 3 and 4 of the rule."""
        probability, later = self.shared.hollywood(rule.alpha, rule.theta), self._later
        if rule.burst or rule.presence:
            share = np.where(later, rule.presence, rule.burst) * (self._ends > 0)
            probability += share * (self._recently - probability)
        if math.isfinite(rule.concentration) and later.any():
            after, before, recently_after, recently_before = self._hops
            weight = after.weight(rule.concentration, rule.discount, probability[later])
            own = (weight + rule.reciprocity * before.same) / (
                rule.concentration + after.total + rule.reciprocity * before.total
            )
            if rule.reply or rule.recency:
                own += rule.reply * (before.total > 0) * (recently_before - own)
                own += rule.recency * (after.total > 0) * (recently_after - own)
            probability[later] = own
        return probability

    def higher_order(self, probability: np.ndarray, rule: Rule) -> np.ndarray:
        """Apply steps 1 and 2 of the rule to the probabilities from the others."""
        if rule.return_previous or rule.return_first:
            shares = rule.return_previous, rule.return_first
            for share, (possible, made) in zip(shares, self._returns, strict=True):
                probability = probability + share * possible * (made - probability)
        for context, concentration, discount in rule.levels:
            if context not in self._contexts:
                self._contexts[context] = self._past.context_counts(self.scored, context)
            probability = self._contexts[context].probability(concentration, discount, probability)
        return probability
