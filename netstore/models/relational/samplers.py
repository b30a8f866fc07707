"""The compiled loops that draw members for the Hollywood, components and stick-breaking models.

Each takes `lookback`, the number of preceding members that each member must differ from, or None if loops
are allowed. numba then compiles the test away, which nearly halves the time of a Hollywood draw.
"""

import numpy as np
from numba import njit

from netstore.core.errors import InputError

#: How often one member is drawn again before avoiding a loop is given up.
MAX_REDRAWS = 1_000_000
#: The rows of stick-breaking weights: for first members, for later ones, and the stick that both come from.
OUT, IN, STICK = range(3)


@njit(cache=True, nogil=True, inline="always")
def makes_loop(members: np.ndarray, place: int, vertex: int, lookback: np.ndarray, tries: int) -> bool:
    """Whether putting this vertex at this place would make a loop that is not allowed."""
    if tries > MAX_REDRAWS:
        raise InputError("There are too few likely vertices to draw without loops. Pass `loops=True`.")
    found = False
    for earlier in range(place - lookback[place], place):
        found |= members[earlier] == vertex
    return found


class Urn:
    """A Pitman-Yor urn that draws members in constant expected time, from one weight for each vertex.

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
        self._parameters = float(alpha), float(theta), float(self.vertex_count - seen)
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

    def draw(self, appearances: int, lookback: np.ndarray | None) -> np.ndarray:
        """Draw the next members."""
        members, done = np.empty(appearances, np.int32), 0
        while done < appearances:
            if self.vertex_count == len(self._bounds):
                self._make_room()
            state = self._bounds, self._guide, self._degrees, self.vertex_count
            done, self.vertex_count = _from_urn(members, done, lookback, *state, self._parameters, self._rng)
        return members


@njit(cache=True, nogil=True)
def _from_urn(
    members: np.ndarray,
    place: int,
    lookback: np.ndarray | None,
    bounds: np.ndarray,
    guide: np.ndarray,
    degrees: np.ndarray,
    count: int,
    parameters: tuple[float, float, float],
    rng: np.random.Generator,
) -> tuple[int, int]:
    """Fill `members` from `place` on, while there is room. Returns the next place and `count`."""
    alpha, theta, isolates = parameters
    slots, known, tries = len(guide), bounds[count - 1] if count else 0.0, 0
    while place < len(members) and count < len(bounds):
        u = rng.random()
        if u < known:
            vertex = guide[int(u * slots)]
            while bounds[vertex] <= u:
                vertex += 1
            if lookback is not None and makes_loop(members, place, vertex, lookback, tries):
                tries += 1
                continue
        else:
            vertex = count
            count += 1
            rest = theta + alpha * (count - isolates)
            # The last vertex of a finite population takes all that is left.
            bound = 1.0 if rest <= -alpha / 2 else known + (1 - known) * rng.beta(1 - alpha, rest)
            for slot in range(int(np.ceil(known * slots)), int(np.ceil(bound * slots))):
                guide[slot] = vertex
            bounds[vertex] = known = bound
        members[place] = vertex
        degrees[vertex] += 1
        place, tries = place + 1, 0
    return place, count


@njit(cache=True, nogil=True)
def from_chain(
    later: np.ndarray,
    lookback: np.ndarray | None,
    starts: np.ndarray,
    cumulative: np.ndarray,
    codes: np.ndarray,
    state_after: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Draw members from a table with a run of entries for each state. A first member is in state 0."""
    members, place, tries = np.empty(len(later), np.int64), 0, 0
    while place < len(members):
        state = state_after[members[place - 1]] if later[place] else 0
        first, last = starts[state], starts[state + 1] - 1
        members[place] = codes[first + np.searchsorted(cumulative[first:last], rng.random(), side="right")]
        if lookback is not None and makes_loop(members, place, members[place], lookback, tries):
            tries += 1
        else:
            place, tries = place + 1, 0
    return members


@njit(cache=True, nogil=True)
def from_stick(
    members: np.ndarray,
    place: int,
    later: np.ndarray,
    lookback: np.ndarray | None,
    weights: np.ndarray,
    arrived: int,
    parameters: tuple[float, float, float, float],
    rng: np.random.Generator,
) -> tuple[int, int]:
    """Fill `members` by order of arrival, while there is room. Returns the next place and `arrived`."""
    a, b, step, concentration = parameters
    tries = 0
    while place < len(members) and arrived + 1 < weights.shape[1]:
        role = IN if later[place] else OUT
        members[place] = np.searchsorted(weights[role, : arrived + 1], rng.random(), side="right") - 1
        if lookback is not None and makes_loop(members, place, members[place], lookback, tries):
            tries += 1
            continue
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
        place, tries = place + 1, 0
    return place, arrived
