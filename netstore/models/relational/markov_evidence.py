"""What the Markov model's rule reads from the past, for any members that might come next."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from netstore.models.relational.hops import HopCounts, Hops
from netstore.models.relational.sized import follows_another
from netstore.models.relational.tallies import Appearances, UrnCounts, Urns
from netstore.networks import Interactions

#: A recent partner is a uniform one of a vertex's last 1, 4 or 16, and a recent member likewise of all.
PARTNER_WINDOWS = (1, 4, 16)
MEMBER_WINDOWS = (4, 16, 64, 256, 1024, 4096)


@dataclass(frozen=True, eq=False)
class Evidence:
    """Counts for some members, of which those marked `later` follow another in their interaction.

    `shared` and `lately` have an entry for every member. The rest have one for each later member, about the
    vertices that have come after and before the member that it follows.
    """

    later: np.ndarray
    shared: UrnCounts
    lately: np.ndarray
    after: UrnCounts
    before: UrnCounts
    lately_after: np.ndarray
    lately_before: np.ndarray

    def chances(
        self,
        alpha: float,
        theta: float,
        concentration: float,
        discount: float,
        reciprocity: float = 0.0,
        recency: float = 0.0,
        reply: float = 0.0,
        burst: float = 0.0,
        presence: float = 0.0,
    ) -> np.ndarray:
        """Each member's chance under the Markov model with these parameters."""
        chance = self.shared.hollywood(alpha, theta)
        if burst or presence:
            chance += np.where(self.later, presence, burst) * np.where(
                self.lately < 0, 0, self.lately - chance
            )
        weight = (
            self.after.weight(concentration, discount, chance[self.later]) + reciprocity * self.before.same
        )
        own = weight / (concentration + self.after.total + reciprocity * self.before.total)
        if reply or recency:
            own += reply * (self.before.total > 0) * (self.lately_before - own)
            own += recency * (self.after.total > 0) * (self.lately_after - own)
        chance[self.later] = own
        return chance


class Rows(NamedTuple):
    """Rows of members, each of which comes after its number of `known` rows of a sequence."""

    members: np.ndarray
    offsets: np.ndarray
    known: np.ndarray

    @classmethod
    def of(cls, sequence: Interactions, first: int, last: int | None = None) -> Rows:
        """A sequence's own rows from `first` up to `last`, or to its end."""
        offsets = sequence.offsets[first : None if last is None else last + 1]
        members = sequence.members[offsets[0] : offsets[-1]]
        return cls(members, offsets - offsets[0], first + np.arange(len(offsets) - 1))


class Past:
    """A sequence of interactions, indexed so that any point from row `first` on can be looked back from.

    Of the rows before that it keeps the counts, and what the windows of recency can reach: the last members,
    and the last hops of each vertex that is in a later row or is `also` asked about. Those are indexed with
    a weight of 0, since they have been counted.
    """

    def __init__(self, sequence: Interactions, first: int, also: Sequence[int] = ()) -> None:
        self.sequence, self.first = sequence, first
        self._index_members()
        self._index_hops(also)

    def _index_members(self) -> None:
        members, start = self.sequence.members, self.sequence.offsets[self.first]
        self._members_left_out = max(start - MEMBER_WINDOWS[-1], 0)
        weights = np.repeat(self.sequence.weights[self.first :], self.sequence.sizes[self.first :])
        # One more vertex stands for every newcomer.
        degrees = np.append(self.sequence.degrees, 0)
        np.subtract.at(degrees, members[start:], weights)
        weights = np.pad(weights, (start - self._members_left_out, 0))
        self._appearances = Appearances(members[self._members_left_out :], weights, degrees)

    def _index_hops(self, also: Sequence[int]) -> None:
        sequence, vertices = self.sequence, len(self.sequence.vertices) + 1
        asked = np.zeros(vertices, bool)
        asked[Rows.of(sequence, self.first).members] = asked[list(also)] = True
        earlier = Hops.of(sequence, 0, self.first)
        latest = earlier.latest(asked, PARTNER_WINDOWS[-1])
        self._hops_left_out = len(earlier.source) - len(latest.source)
        self._earlier = HopCounts(earlier, vertices, sequence.directed)
        indexed = Hops(*map(np.append, latest, Hops.of(sequence, self.first, sequence.rows)))
        source, target, weights = indexed if sequence.directed else indexed.both_ways()
        self._after = Urns(source, target, weights, known=self._earlier.after(source, target).same > 0)
        self._before = Urns(target, source, weights) if sequence.directed else None

    def evidence(self, rows: Rows) -> Evidence:
        """The evidence on the members of some rows."""
        members, offsets = rows.members, rows.offsets
        known, later = np.repeat(rows.known, np.diff(offsets)), follows_another(offsets)
        ends = self.sequence.offsets[known]
        hops = ((ends - known)[later] - self._hops_left_out) * (1 if self.sequence.directed else 2)
        ends = ends - self._members_left_out
        pairs, nothing = (members[:-1][later[1:]], members[later]), np.zeros(len(hops))
        before, lately_before = UrnCounts(nothing, nothing, nothing), nothing
        if self._before:
            before = self._before.counts(*pairs, hops).plus(self._earlier.before(*pairs))
            lately_before = self._before.recent(*pairs, hops, PARTNER_WINDOWS)
        return Evidence(
            later=later,
            shared=self._appearances.counts(members, offsets, ends),
            lately=np.where(ends > 0, self._appearances.recent(members, ends, MEMBER_WINDOWS), -1),
            after=self._after.counts(*pairs, hops).plus(self._earlier.after(*pairs)),
            before=before,
            lately_after=self._after.recent(*pairs, hops, PARTNER_WINDOWS),
            lately_before=lately_before,
        )

    @cached_property
    def own_evidence(self) -> Evidence:
        """The evidence on the sequence's own rows from `first` on."""
        return self.evidence(Rows.of(self.sequence, self.first))
