"""Drawing a point process block by block."""

import numpy as np

from netstore.models.clocks.point_processes import Clock, Segment


class Ticker:
    """Draws the event times (ticks) of a point process. They do not depend on how requests are cut.

    Segments have lengths of their own, and one is drawn only when a request reaches the end of the last.
    So the generator's state at any time does not depend on the requests that led there.
    """

    SHORTEST, LONGEST = 64, 65_536

    def __init__(self, clock: Clock, rng: np.random.Generator) -> None:
        self._rng = rng
        self._restart(clock, 0.0, 0.0)

    def _restart(self, clock: Clock, time: float, excitation: float) -> None:
        self.clock = clock
        self._segment = Segment(time, time, np.empty(0), excitation)
        self._given = 0
        self._length = self.SHORTEST

    def take(self, until: float, limit: int) -> tuple[np.ndarray, float]:
        """The next ticks up to `until`, about `limit` at most, and the time up to which they are complete."""
        if self._given == len(self._segment.times) and self._segment.end < until:
            start = self._segment.end
            excitation = self.clock.excitation(self._segment, start)
            self._segment = self.clock.draw(self._rng, start, excitation, self._length)
            self._given, self._length = 0, min(4 * self._length, self.LONGEST)
        times, reached = take_ticks(self._segment.times[self._given :], min(until, self._segment.end), limit)
        self._given += len(times)
        return times, reached

    def change(self, clock: Clock, time: float) -> None:
        """Go on with another clock from `time`, up to which the ticks are taken. A burst carries over."""
        self._restart(clock, time, self.clock.excitation(self._segment, time))


def take_ticks(times: np.ndarray, until: float, limit: int) -> tuple[np.ndarray, float]:
    """About `limit` sorted times up to `until`, and how far they are complete. Equal times stay together."""
    if len(times) > limit:
        until = min(until, float(times[limit - 1]))
    return times[: times.searchsorted(until, "right")], until
