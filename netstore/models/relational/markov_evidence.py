"""What the Markov model's rule reads from the past, for any members that might come next."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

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


class Past:
    """A sequence of interactions, indexed so that any point in it can be looked back from."""

    def __init__(self, network: Interactions) -> None:
        self.network, self.appearances = network, Appearances(network)
        later = follows_another(network.offsets)
        hops = np.column_stack((network.members[np.flatnonzero(later) - 1], network.members[later]))
        weights = np.repeat(network.weights, network.sizes - 1)
        self._before: Urns | None = None
        if network.directed:
            self._after = Urns(hops[:, 0], hops[:, 1], weights)
            self._before = Urns(hops[:, 1], hops[:, 0], weights)
        else:
            self._after = Urns(hops.reshape(-1), hops[:, ::-1].reshape(-1), np.repeat(weights, 2))

    def evidence(self, members: np.ndarray, offsets: np.ndarray, known: np.ndarray) -> Evidence:
        """The evidence on some rows of members, each of which comes after its number of `known` rows."""
        rows, later = np.repeat(known, np.diff(offsets)), follows_another(offsets)
        ends = self.network.offsets[rows]
        hops = (ends - rows)[later] * (1 if self.network.directed else 2)
        query = members[np.flatnonzero(later) - 1], members[later], hops
        nothing = np.zeros(len(hops))
        return Evidence(
            later=later,
            shared=self.appearances.counts(members, offsets, ends),
            lately=np.where(ends > 0, self.appearances.recent(members, ends, MEMBER_WINDOWS), -1),
            after=self._after.counts(*query),
            before=self._before.counts(*query) if self._before else UrnCounts(nothing, nothing, nothing),
            lately_after=self._after.recent(*query, PARTNER_WINDOWS),
            lately_before=self._before.recent(*query, PARTNER_WINDOWS) if self._before else nothing,
        )

    def own_rows(self, first: int, last: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The sequence's rows from `first` up to `last`, as the arguments of `evidence`."""
        offsets = self.network.offsets[first : last + 1]
        return self.network.members[offsets[0] : offsets[-1]], offsets - offsets[0], np.arange(first, last)
