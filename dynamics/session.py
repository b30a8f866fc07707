"""A session: several processes, their scheduled changes, monitors and the user's own SimPy processes."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from typing import Any, TypeVar

import simpy

from dynamics import processes
from dynamics.batches import Batch, Interleaver
from dynamics.clocks import Clock
from dynamics.monitors import Monitor
from dynamics.pacing import Pace, Stride, on_interrupt
from dynamics.processes import Arrivals, Evolution, Process, Replay, TieReplay
from dynamics.sinks.memory import Memory, Queue
from dynamics.sinks.sink import Sink
from dynamics.status import NetworkStatus, SessionStatus
from dynamics.timeline import Origin, Span, span
from netstore.errors import InputError, choose
from netstore.models.contract import Model
from netstore.models.dynamic.base import Initial
from netstore.networks import History, Interactions
from netstore.results import figure
from netstore.seeds import settle_seed

P = TypeVar("P", bound=Process)
M = TypeVar("M", bound=Monitor)

#: Batches start small, so that readers see something soon, and double up to the larger size.
FIRST_BATCH, FULL_BATCH = 20_000, 160_000


class _Environment(simpy.Environment):
    """Brings every network up to the time of each SimPy event before that event happens."""

    def __init__(self, reach: Callable[[float], None]) -> None:
        super().__init__()
        self._reach = reach

    def step(self) -> None:
        if self.peek() < math.inf:
            self._reach(self.peek())
        super().step()


class Session:
    """Networks that run together in one SimPy environment, `env`, from time 0.

    Interactions and tie changes are not SimPy events: they are drawn in blocks between them. Whatever wakes
    at time t sees every event up to and including t, and a change that it makes acts on the later ones.
    The stream depends on the seed, the processes in their order, and the changes, and on nothing else.

    `start` is the networks' time at time 0. If it is an instant, the session counts seconds.

    >>> session = Session(seed=7)
    >>> calls = session.arrivals("calls", Hollywood(alpha=0.4, theta=50), rate=100)
    >>> session.change(500, "calls", alpha=0.6)
    >>> session.run(until=1000).status
    'finished'
    """

    def __init__(
        self, name: str = "session", *, seed: int | None = None, start: Origin | None = None
    ) -> None:
        self.name, self.seed, self.start = name, settle_seed(seed), start
        self.env: simpy.Environment = _Environment(self._reach)
        self.processes: dict[str, Process] = {}
        self.monitors: list[Monitor] = []
        #: Where the present or latest run ends.
        self.until = math.inf
        self.state = "stopped"
        self._memory = Memory()
        self._sinks: Sequence[Sink] = [self._memory]
        self._planned: dict[str, list[tuple[float, dict[str, Any]]]] = {}
        self._strides: dict[str, Stride] = {}
        self._pace = Pace(None)
        self._stopping = False
        self._held = math.inf
        self._began, self._seconds, self._events_before = 0.0, 0.0, 0

    def arrivals(
        self,
        network: str,
        model: Model,
        rate: float | Clock | None = None,
        *,
        past: Interactions | None = None,
        size: int | None = None,
    ) -> Arrivals:
        """Add interactions from a law, at a Poisson `rate` or on a clock, `size` of them at most.

        With a `past` they follow it: its degrees count, and times go on from its last, at its mean rate
        unless one is given. The new network has the past's vertices and only the new interactions.
        """
        return self._add(processes.arrivals(self._setting(network), model, rate, past, size))

    def evolve(
        self,
        network: str,
        model: Model,
        initial: Initial = None,
        *,
        vertices: int | None = None,
        step: Span | None = None,
    ) -> Evolution:
        """Add a graph that changes under a law.

        `initial` is "empty" (the default), "stationary" or a graph model, each on a number of `vertices`; or
        a graph; or a history, which goes on from its last wave and time. `step` is the session time that one
        unit of the law's time takes: for a chain, the gap between such a history's even waves; else 1.
        """
        return self._add(processes.evolution(self._setting(network), model, initial, vertices, step))

    def replay(
        self,
        network: str,
        log: Interactions | History,
        rate: float | Clock | None = None,
        *,
        size: int | None = None,
    ) -> Replay | TieReplay:
        """Add a log or a history at its own times. A log's rows can instead come at a `rate` or clock."""
        return self._add(processes.replay(self._setting(network), log, rate, size))

    def _setting(self, network: str) -> processes.Setting:
        if network in self.processes:
            raise InputError(f"Two processes make the network {network!r}. Give each its own name.")
        if self.started:
            raise InputError(
                f"The session has begun, so {network!r} cannot join it. Add it first, at rate 0."
            )
        return processes.Setting(self.name, network, self.seed, len(self.processes), self.start)

    def _add(self, process: P) -> P:
        self.processes[process.network] = process
        self._strides[process.network] = Stride()
        return process

    def monitor(self, monitor: M) -> M:
        """Run a monitor as a SimPy process."""
        self.monitors.append(monitor)
        monitor.attach(self)
        return monitor

    def change(self, at: Span, network: str, /, **values: Any) -> None:
        """Schedule new values of a process's parameters, `rate` or `clock`, for the events after `at`."""
        moment = span(at, "The time of a change")
        process = choose(self.processes, network, "network")
        if moment < (now := max(self.env.now, process.now)):
            raise InputError(f"The change at {figure(moment)} is past: the time is {figure(now)}.")
        planned = sorted([*self._planned.get(network, []), (moment, values)], key=lambda change: change[0])

        def refused(error: InputError) -> InputError:
            return InputError(f"The change to {network!r} at time {figure(moment)} is refused. {error}")

        try:
            process.check([values for moment, values in planned if moment >= self.env.now])
        except InputError as error:
            raise refused(error) from None

        def apply(_: simpy.Event) -> None:
            try:
                process.change(**values)
            except InputError as error:
                raise refused(error) from None

        self._planned[network] = planned
        self._at(moment, apply)

    def _at(self, moment: float, action: Callable[[simpy.Event], None]) -> None:
        self.env.timeout(moment - self.env.now).callbacks.append(action)

    def already_held(self, moment: float) -> None:
        """A sink holds a network up to this time: end a batch there, and apply no pace before it."""
        self._held = min(self._held, moment)

        def caught_up(_: simpy.Event) -> None:
            self._flush()
            self._start_stopwatch()

        self._at(moment, caught_up)

    def stop(self) -> None:
        """End the run at the next chance, with everything drawn so far written."""
        self._stopping = True

    def run(
        self,
        until: Span | None = None,
        *sinks: Sink,
        pace: float | None = None,
        batch_size: int | None = None,
    ) -> SessionStatus:
        """Run up to and including `until`, or else until the processes end, `stop` is called or Ctrl-C.

        With no sinks the networks are kept in memory: see `network`. `pace` is the units of session time for
        each second of the wall clock; without it the session runs at full speed. A later call goes on.
        """
        with on_interrupt(self.stop):
            for _ in self._drive(until, sinks or [self._memory], pace, batch_size):
                pass
        return self.status()

    def batches(
        self,
        until: Span | None = None,
        *sinks: Sink,
        pace: float | None = None,
        batch_size: int | None = None,
    ) -> Iterator[Batch]:
        """Run as `run` does, yielding blocks of events. The session waits while the caller works on one."""
        queue = Queue()
        with closing(self._drive(until, [*sinks, queue], pace, batch_size)) as drive:
            for _ in drive:
                yield from queue.drain()

    def events(
        self, until: Span | None = None, *sinks: Sink, pace: float | None = None
    ) -> Iterator[dict[str, Any]]:
        """Run as `run` does, yielding the events of all the networks one by one, in time order."""
        interleaver = Interleaver(list(self.processes))
        for batch in self.batches(until, *sinks, pace=pace):
            yield from interleaver.add(batch, batch.to_frame().to_dicts())
        yield from interleaver.release()

    def network(self, name: str) -> Interactions | History:
        """A network as it stands, in a session that has run with no sinks but memory."""
        process = choose(self.processes, name, "network")
        self._flush()
        return self._memory.joined(process)

    @property
    def started(self) -> bool:
        """Whether any process has run."""
        return any(process.now >= 0 for process in self.processes.values())

    @property
    def now(self) -> float:
        """The time that every process has reached."""
        everyone = self.processes.values()
        going = [process.now for process in everyone if not process.exhausted]
        reached = min(going) if going else max([self.env.now, *(process.now for process in everyone)])
        return float(max(reached if reached < math.inf else self.env.now, 0.0))

    @property
    def second(self) -> float:
        """The session time that passes in a second of the wall clock. At full speed it is infinite."""
        return self._pace.speed if self.env.now >= self._pace.start else math.inf

    def status(self) -> SessionStatus:
        """How far the session has come, with the monitors' latest readings."""
        events = sum(process.events for process in self.processes.values())
        seconds = time.perf_counter() - self._began if self.state == "running" else self._seconds
        late = [at for planned in self._planned.values() for at, _ in planned if at >= self.until]
        return SessionStatus(
            name=self.name,
            status=self.state,
            events=events,
            time=self.now,
            until=None if self.until == math.inf else self.until,
            seed=self.seed,
            seconds=seconds,
            events_per_second=(events - self._events_before) / seconds if seconds else 0.0,
            networks=tuple(map(self.network_status, self.processes.values())),
            notes=tuple(
                f"The change at time {figure(at)} is not before the end, so it has no effect." for at in late
            ),
        )

    def network_status(self, process: Process) -> NetworkStatus:
        """One process's part of `status`."""
        monitors = [monitor for monitor in self.monitors if monitor.process is process]
        return NetworkStatus(
            network=process.network,
            kind=process.beginning.kind,
            model=process.beginning.provenance.details["model"],
            time=max(process.now, 0.0) if process.now < math.inf else self.now,
            events=process.events,
            vertices=process.vertex_count,
            readings={name: value for monitor in monitors for name, value in monitor.latest.items()},
            traces={monitor.headline: monitor.trace() for monitor in monitors if monitor.headline},
        )

    def _drive(
        self, until: Span | None, sinks: Sequence[Sink], pace: float | None, batch_size: int | None
    ) -> Generator[None, None, None]:
        """Open the sinks, run, and close them whatever happens. It pauses after each delivery."""
        self._prepare(until, batch_size)
        self._pace = Pace(pace)
        with ExitStack() as stack:
            self.state = "failed"
            for sink in sinks:
                sink.open(self)
                stack.callback(sink.close)
            self._sinks, self.state = sinks, "running"
            self._pace.start = self.now if self._held == math.inf else max(self._held, self.now)
            try:
                for process in () if self.started else self.processes.values():
                    self._deliver(process.opening())
                yield from self._advance(batch_size)
                outcome = "finished" if self._over() else "stopped"
                for monitor in self.monitors:
                    monitor.record()
                self._flush()
                self.state = outcome
            except (GeneratorExit, KeyboardInterrupt):
                self.state = "stopped"
                raise
            except Exception:
                self.state = "failed"
                self._flush()
                raise
            finally:
                self._seconds = time.perf_counter() - self._began
                self._sinks = [] if any(sink is not self._memory for sink in sinks) else sinks
        yield

    def _prepare(self, until: Span | None, batch_size: int | None) -> None:
        if not self.processes:
            raise InputError("The session has no processes. Add one with arrivals, evolve or replay.")
        if self.state == "running":
            raise InputError(f"The session {self.name!r} is already running.")
        if batch_size is not None and batch_size < 1:
            raise InputError(f"The batch size is {batch_size}; it must be at least 1.")
        end = math.inf if until is None else span(until, "The end of the run")
        if end < self.now:
            raise InputError(f"The run ends at {figure(end)}, and the time is already {figure(self.now)}.")
        if end < math.inf:
            self.env.timeout(end - self.env.now)
            # SimPy adds the delay back, which may round.
            end = self.env.now + (end - self.env.now)
        self.until, self._stopping = end, False
        self._start_stopwatch()

    def _start_stopwatch(self) -> None:
        self._began = time.perf_counter()
        self._events_before = sum(process.events for process in self.processes.values())

    def _advance(self, batch_size: int | None) -> Iterator[None]:
        size, delivered = batch_size or FIRST_BATCH, time.monotonic()
        while not self._stopping and not self._over():
            wanted = min(self.env.peek(), self.until)
            goal = self._pace.allow(self.now, wanted)
            while (process := self._behind(goal)) and process.pending < size and not self._stopping:
                self._draw(process, goal, size - process.pending)
                if time.monotonic() - delivered > self._pace.linger:
                    break
            if goal == self.env.peek() < math.inf and not self._behind(goal) and not self._over():
                self.env.step()
            full = any(process.pending >= size for process in self.processes.values())
            if full or time.monotonic() - delivered > self._pace.linger:
                self._flush()
                yield
                size = batch_size or min(size * (1 + full), FULL_BATCH)
                delivered = time.monotonic()

    def _over(self) -> bool:
        return not self._behind(self.until) and (self.until == math.inf or self.env.peek() > self.until)

    def _behind(self, goal: float) -> Process | None:
        """The process that lags most, if any has not reached the goal."""
        going = [
            process for process in self.processes.values() if process.now < goal and not process.exhausted
        ]
        return min(going, key=lambda process: process.now) if going else None

    def _draw(self, process: Process, goal: float, room: int) -> None:
        stride, began = self._strides[process.network], time.monotonic()
        process.advance(float(goal), min(stride.events, room))
        stride.took(time.monotonic() - began)

    def _reach(self, moment: float) -> None:
        while process := self._behind(moment):
            self._draw(process, moment, FULL_BATCH)

    def _flush(self) -> None:
        for process in self.processes.values() if self._sinks else ():
            if process.now >= 0:
                self._deliver([process.collect()])

    def _deliver(self, batches: Sequence[Batch]) -> None:
        # A sink that raises is not written to again, and neither are the others, which may now have a gap.
        sinks, self._sinks = self._sinks, ()
        for batch in batches:
            for sink in sinks:
                sink.write(batch)
        self._sinks = sinks
