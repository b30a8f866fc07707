"""The compiled sampler of the Hollywood model's members (a Pitman-Yor urn)."""

import numpy as np
from numba import njit

from netstore.core.errors import InputError


class Urn:
    """Draws members in constant expected time, from one weight for each vertex.

    Given the degrees so far, the weights of the known vertices and the weight left for the unseen ones are
    Dirichlet with `d_i - alpha` and `theta + alpha v`. Members are then independent draws, and a newcomer
    breaks its weight off what is left (eq. 9.10). A guide table over the cumulative weights, with at least
    two slots for each vertex, finds a draw's vertex in under two steps on average.
    """

    def __init__(
        self, alpha: float, theta: float, rng: np.random.Generator, degrees: np.ndarray | None = None
    ) -> None:
        self._rng = rng
        self._degrees = np.zeros(0, np.int64) if degrees is None else np.array(degrees, np.int64)
        self.vertex_count = len(self._degrees)
        self.change(alpha, theta)

    @property
    def degrees(self) -> np.ndarray:
        """Each vertex's appearances so far, the past included."""
        return self._degrees[: self.vertex_count]

    def change(self, alpha: float, theta: float) -> None:
        """Go on under these parameters. The degrees carry over."""
        degrees = self.degrees
        seen = int(np.count_nonzero(degrees))
        unseen = theta + alpha * seen
        if seen and unseen < alpha / 2 < 0:
            raise InputError(
                f"alpha {alpha:g} and theta {theta:g} allow {round(-theta / alpha):,} vertices, but "
                f"{seen:,} have appeared: theta + alpha v would be negative."
            )
        self._alpha, self._theta = float(alpha), float(theta)
        self._isolates = self.vertex_count - seen
        self._bounds = np.zeros(self.vertex_count)
        if seen:
            weights = np.cumsum(self._rng.standard_gamma(np.where(degrees > 0, degrees - alpha, 0)))
            rest = self._rng.standard_gamma(unseen) if unseen > -alpha / 2 else 0.0
            self._bounds = weights / (weights[-1] + rest)
        self._make_room()

    def _make_room(self) -> None:
        count = self.vertex_count
        room = 1 << max(6, count.bit_length())
        ends = np.ceil(self._bounds[:count] * (2 * room)).astype(np.int64)
        slots = np.diff(ends, prepend=0, append=2 * room)
        self._guide = np.repeat(np.arange(count + 1, dtype=np.int32), slots)
        self._bounds = np.concatenate((self._bounds[:count], np.ones(room - count)))
        self._degrees = np.concatenate((self.degrees, np.zeros(room - count, np.int64)))

    def draw(self, appearances: int) -> np.ndarray:
        """The next members."""
        members = np.empty(appearances, np.int32)
        done = 0
        while done < appearances:
            if self.vertex_count == len(self._bounds):
                self._make_room()
            drawn, self.vertex_count = _draw(
                members[done:],
                self._bounds,
                self._guide,
                self._degrees,
                self.vertex_count,
                self._isolates,
                self._alpha,
                self._theta,
                self._rng,
            )
            done += drawn
        return members


@njit(cache=True, nogil=True)
def _draw(
    members: np.ndarray,
    bounds: np.ndarray,
    guide: np.ndarray,
    degrees: np.ndarray,
    count: int,
    isolates: int,
    alpha: float,
    theta: float,
    rng: np.random.Generator,
) -> tuple[int, int]:
    """Fill `members`, or stop when the arrays are full. Returns how many were drawn, and the vertex count."""
    slots = len(guide)
    known = bounds[count - 1] if count else 0.0
    for position in range(len(members)):
        if count == len(bounds):
            return position, count
        u = rng.random()
        if u < known:
            vertex = guide[int(u * slots)]
            while bounds[vertex] <= u:
                vertex += 1
        else:
            vertex = count
            count += 1
            rest = theta + alpha * (count - isolates)
            # The last vertex of a finite population takes all that is left.
            bound = 1.0 if rest <= -alpha / 2 else known + (1 - known) * rng.beta(1 - alpha, rest)
            for slot in range(int(np.ceil(known * slots)), int(np.ceil(bound * slots))):
                guide[slot] = vertex
            bounds[vertex] = known = bound
        members[position] = vertex
        degrees[vertex] += 1
    return len(members), count
