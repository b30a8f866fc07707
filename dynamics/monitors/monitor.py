"""What every monitor does: wake, read its process, and keep the readings."""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Generator
from typing import Any, ClassVar, Generic, TypeVar

import polars as pl
import simpy

from dynamics.environment import Environment
from dynamics.processes.process import Process
from netstore.core.errors import InputError
from netstore.models.clocks import Span, span

P = TypeVar("P", bound=Process)

#: The most readings that a monitor keeps. Older ones are dropped.
KEPT = 10_000
#: About how many readings a session's status holds, for plotting.
TRACED = 40


class Monitor(ABC, Generic[P]):
    """Reads a process `every` so often, and once more at the end of a run. It never alters the stream.

    By default the wait is a share `growth` of the time so far, and at most a share `1 / looks` of the run.
    A subclass provides `read`.

    Args:
        process: What to watch, as returned by `Session.arrivals`, `evolve` or `replay`.
        every: The session time between readings.

    Raises:
        InputError: If the process is not of the kind that the monitor `reads`.

    Examples:
        >>> from dynamics import Session
        >>> from netstore.models import Hollywood
        >>> class Size(Monitor):
        ...     def read(self):
        ...         return {"vertices": self.process.vertex_count}
        >>> session = Session(seed=1)
        >>> size = session.monitor(Size(session.arrivals("calls", Hollywood(0.5, 10), 100), every=1))
        >>> _ = session.run(3)
        >>> size.to_frame()["time"].to_list()
        [1.0, 2.0, 3.0]
    """

    #: The kind of process that it can read.
    reads: ClassVar[type] = Process
    #: The statistic to plot.
    headline: ClassVar[str | None] = None
    growth: ClassVar[float] = 0.05
    looks: ClassVar[int] = 50
    #: Whether, in a paced session, it also reads at least once a second.
    live: ClassVar[bool] = True

    def __init__(self, process: P, every: Span | None = None) -> None:
        if not isinstance(process, self.reads):
            kinds = f"it reads {self.reads.__name__}, not {type(process).__name__}"
            raise InputError(f"{type(self).__name__} cannot read {process.network!r}: {kinds}.")
        self.process = process
        self.every = None if every is None else span(every, "The time between a monitor's readings")
        if self.every == 0:
            raise InputError("The time between a monitor's readings is 0; it must be positive.")
        #: The statistics of the last reading.
        self.latest: dict[str, Any] = {}
        self._readings: deque[dict[str, Any]] = deque(maxlen=KEPT)

    @abstractmethod
    def read(self) -> dict[str, Any]:
        """Return statistics of the process as it stands, by name, or `{}` to record no reading."""

    def attach(self, env: Environment) -> None:
        """Start waking in a session."""
        env.process(self._wake(env))

    def _wake(self, env: Environment) -> Generator[simpy.Event, None, None]:
        """The SimPy process: wait, take a reading, and repeat until the network ends."""
        while not self.process.exhausted:
            second = env.pace.second(env.now) if self.live else math.inf
            longest = min(env.until / self.looks or math.inf, second)
            yield env.timeout(self.every or min(max(self.growth * env.now, 1.0), longest))
            self.record()

    def record(self) -> None:
        """Take a reading, unless one has been taken at the process's present time."""
        now = self.process.now
        if not 0 <= now < math.inf or (self._readings and self._readings[-1]["time"] == now):
            return
        if statistics := self.read():
            self.latest = statistics
            self._readings.append({"time": now, "events": self.process.events, **statistics})

    def to_frame(self) -> pl.DataFrame:
        """The readings: `time`, `events` and the statistics."""
        return pl.DataFrame(list(self._readings), infer_schema_length=None)

    def trace(self) -> list[tuple[float, float]]:
        """The headline statistic over time, thinned to about `TRACED` points."""
        step = max(len(self._readings) // TRACED, 1)
        chosen = (self._readings[i] for i in range(len(self._readings) - 1, -1, -step))
        name = self.headline or ""
        return [(row["time"], row[name]) for row in chosen if row.get(name) is not None][::-1]
