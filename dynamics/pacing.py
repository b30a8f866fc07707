"""A session against the wall clock: its pace, the size of its blocks, and Ctrl-C."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from netstore.core.errors import InputError

#: The longest sleep, in seconds, and so the longest wait of a paced event.
TICK = 0.05


class Pace:
    """Holds a session to `speed` units of its time a second, from session time `start` on."""

    def __init__(self, speed: float | None, start: float) -> None:
        if speed is not None and not speed > 0:
            raise InputError(f"The pace is {speed}; give the units of time for each second, above 0.")
        self.speed = speed or math.inf
        #: The longest that drawn events wait for the sinks, in seconds. Fuller batches are cheaper to write.
        self.longest_wait = 0.2 if self.speed < math.inf else 1.0
        self.start = start
        self._began: float | None = None

    def second(self, now: float) -> float:
        """The session time that passes in a second of the wall clock. At full speed it is infinite."""
        return self.speed if now >= self.start else math.inf

    def allow(self, now: float, wanted: float) -> float:
        """How far towards `wanted` the session may go from `now`. It sleeps for a tick at most."""
        if self.speed == math.inf or wanted <= self.start:
            return wanted
        if now < self.start:
            return self.start
        if self._began is None:
            self._began = time.monotonic()
        due = self._began + min((wanted - self.start) / self.speed, (now - self.start) / self.speed + TICK)
        time.sleep(max(0.0, due - time.monotonic()))
        reached = self.start + (max(time.monotonic(), due) - self._began) * self.speed
        return min(wanted, max(now, math.nextafter(reached, math.inf)))


class BlockSize:
    """How many events to ask a process for, so that even a slow model answers several times a second."""

    LONGEST = 65_536

    def __init__(self) -> None:
        self.events = 256

    def took(self, seconds: float) -> None:
        """Adjust to the time that the last request took."""
        if seconds > 0.25:
            self.events = max(self.events // 2, 1)
        elif seconds < 0.05:
            self.events = min(self.events * 2, self.LONGEST)


@contextmanager
def on_interrupt(stop: Callable[[], None]) -> Iterator[None]:
    """Turn the first Ctrl-C or SIGTERM into a call of `stop`. A second acts as it usually does."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)

    def handle(*_: object) -> None:
        restore()
        stop()

    for number in before:
        signal.signal(number, handle)
    try:
        yield
    finally:
        restore()
