"""The compiled sampler of the stick-breaking model."""

from __future__ import annotations

import numpy as np
from numba import njit

from netstore.models.relational.sized import SizedStream, follows_another
from netstore.models.relational.stick_breaking import StickBreaking, arrival_order
from netstore.networks import Interactions

#: The rows of cumulative weights: for first members, for later ones, and the stick that both come from.
OUT, IN, STICK = range(3)


class StickStream(SizedStream):
    """Column `j` of the weights is their total over the first `j` vertices to arrive."""

    def __init__(self, model: StickBreaking, rng: np.random.Generator, past: Interactions | None) -> None:
        super().__init__(model, rng, past)
        self._law = float(model.a), float(model.b), float(model.step), float(model.concentration or np.inf)
        self._earlier = arrival_order(past) if past else np.zeros(0, np.int32)
        self._arrived, self._isolates = len(self._earlier), self.vertex_count - len(self._earlier)
        self._weights = np.zeros((3, self._arrived + 1))
        if past and past.rows:
            shares = self._rng.beta(*model.shares_given(past.degrees[self._earlier]))
            self._weights[:, 1:] = 1 - np.cumprod(1 - shares)

    def _members(self, offsets: np.ndarray) -> np.ndarray:
        roles, members, done = follows_another(offsets), np.empty(offsets[-1], np.int32), 0
        while done < len(members):
            if self._arrived + 1 == self._weights.shape[1]:
                self._weights = np.pad(self._weights, ((0, 0), (0, self._arrived + 64)))
            drawn, self._arrived = _draw(
                members[done:], roles[done:], self._weights, self._arrived, self._law, self._rng
            )
            done += drawn
        old = members < len(self._earlier)
        members[old] = self._earlier[members[old]]
        members[~old] += self._isolates
        self.vertex_count = self._arrived + self._isolates
        return members


@njit(cache=True, nogil=True)
def _draw(
    members: np.ndarray,
    later: np.ndarray,
    weights: np.ndarray,
    arrived: int,
    law: tuple[float, float, float, float],
    rng: np.random.Generator,
) -> tuple[int, int]:
    """Fill `members` by order of arrival, until the weights are full. Returns how many, and `arrived`."""
    a, b, step, concentration = law
    for place in range(len(members)):
        if arrived + 1 == weights.shape[1]:
            return place, arrived
        role = IN if later[place] else OUT
        members[place] = np.searchsorted(weights[role, : arrived + 1], rng.random(), side="right") - 1
        if members[place] == arrived:
            share = rng.beta(a, b + (arrived + 1) * step)
            strength = concentration * (1 - weights[STICK, arrived])
            for row in range(3):
                own = share
                if row != STICK and concentration < np.inf:
                    # The role that found the newcomer has seen it once.
                    own = rng.beta(strength * share + (row == role) + 1e-12, strength * (1 - share) + 1e-12)
                weights[row, arrived + 1] = weights[row, arrived] + own * (1 - weights[row, arrived])
            arrived += 1
    return len(members), arrived
