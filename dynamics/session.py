"""A session: several processes, their scheduled changes, monitors and the user's own SimPy processes."""

import math
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from typing import Any, TypeVar

from dynamics.batches import Batch, Interleaver
from dynamics.driver import Driver
from dynamics.environment import Environment
from dynamics.monitors.monitor import Monitor
from dynamics.pacing import on_interrupt
from dynamics.processes.interactions import Arrivals, Replay
from dynamics.processes.process import Context, Process
from dynamics.processes.ties import Evolution, TieReplay
from dynamics.sinks.memory import Memory, Queue
from dynamics.sinks.sink import Sink
from dynamics.status import NetworkStatus, SessionStatus
from dynamics.timeline import Origin
from netstore.core.errors import InputError, choose
from netstore.core.results import format_number
from netstore.core.seeds import Seed, resolve_seed
from netstore.models.clocks import Clock, Span, span
from netstore.models.contract import Model
from netstore.models.graphs.process import Initial
from netstore.networks import History, Interactions

P = TypeVar("P", bound=Process)
M = TypeVar("M", bound=Monitor)


class Session:
    """Networks that are simulated together in one SimPy environment, `env`, from time 0.

    Interactions and tie changes are not SimPy events: they are drawn in blocks between them. Whatever wakes
    at time t sees every event up to and including t, and a change that it makes acts on the later ones.
    The stream depends on the seed, the processes in their order, and the changes, and on nothing else.

    Args:
        name: What to call the session in the store.
        seed: Seeds every process. By default one is drawn, and kept as `seed`.
        start: The networks' time at session time 0. If it is an instant, the session counts seconds.

    Examples:
        >>> from netstore.models import Hollywood
        >>> session = Session(seed=7)
        >>> calls = session.arrivals("calls", Hollywood(alpha=0.4, theta=50), rate=100)
        >>> session.change(5, "calls", alpha=0.6)
        >>> session.run(until=10).status
        'finished'
        >>> session.network("calls").size == calls.events
        True
    """

    def __init__(self, name: str = "session", *, seed: Seed = None, start: Origin | None = None) -> None:
        self.name, self.seed, self.start = name, resolve_seed(seed), start
        self.env = Environment()
        self.processes = self.env.networks
        self.monitors: list[Monitor] = []
        self._memory = Memory()
        #: The present or latest run.
        self.driver = Driver(self.env, [self._memory])
        self._planned: dict[str, list[tuple[float, dict[str, Any]]]] = {}

    def arrivals(
        self,
        network: str,
        model: Model,
        rate: float | Clock | None = None,
        *,
        past: Interactions | None = None,
        size: int | None = None,
        origin: Origin | None = None,
    ) -> Arrivals:
        """Add a network of interactions drawn from a model.

        Args:
            network: The network's name.
            model: A model for interactions, with its parameters.
            rate: The mean number in a unit of time, or a clock such as `Bursts`. By default the past's.
            past: A log to continue. Its degrees count, and times go on from its last. The new network has the
                past's vertices and only the new interactions.
            size: End after this many interactions.
            origin: The network's time at session time 0, if the session has no start of its own.

        Returns:
            Its process, which monitors and SimPy processes can read and change.

        Raises:
            InputError: If the name is taken, the session has begun, or there is no rate.

        Examples:
            >>> from netstore.models import Hollywood
            >>> session = Session(seed=1)
            >>> calls = session.arrivals("calls", Hollywood(alpha=0.4, theta=50), rate=100, size=30)
            >>> session.run().events
            30
        """
        return self._add(Arrivals(self._context(network), model, rate, past, size, origin))

    def evolve(
        self,
        network: str,
        model: Model,
        initial: Initial = None,
        *,
        vertices: int | None = None,
        step: Span | None = None,
    ) -> Evolution:
        """Add a graph that changes under a dynamic or growth model.

        Args:
            network: The network's name.
            model: The model, with its parameters.
            initial: "empty" (the default), "stationary" or a graph model, each on a number of `vertices`; or
                a graph; or a history, which goes on from its last wave and time.
            vertices: The number of vertices, unless `initial` gives them.
            step: The session time that one unit of the model's time takes. By default 1, or for a chain that
                continues evenly spaced waves, their gap.

        Returns:
            Its process, which monitors and SimPy processes can read and change.

        Raises:
            InputError: If the name is taken, the session has begun, or the model cannot start from `initial`.

        Examples:
            >>> from netstore.models import Rewiring
            >>> session = Session(seed=1)
            >>> friends = session.evolve("friends", Rewiring(form=1, dissolve=0), vertices=4)
            >>> _ = session.run(until=1)
            >>> friends.ties
            6
        """
        return self._add(Evolution(self._context(network), model, initial, vertices, step))

    def replay(
        self,
        network: str,
        log: Interactions | History,
        rate: float | Clock | None = None,
        *,
        size: int | None = None,
    ) -> Replay | TieReplay:
        """Add a log or a history, to be played again.

        Args:
            network: The network's name.
            log: What to replay.
            rate: A rate or a clock that gives a log's rows new times. By default they keep their own.
            size: End after this many rows of a log.

        Returns:
            Its process.

        Raises:
            InputError: If the name is taken, the session has begun, or an untimed log has no rate.

        Examples:
            >>> session = Session(seed=1)
            >>> log = session.replay("log", Interactions.from_lists(["ab", "bc"], time=[0, 5]))
            >>> session.run(until=3).events
            1
        """
        if not isinstance(log, History):
            return self._add(Replay(self._context(network), log, rate, size))
        if rate is not None or size is not None:
            raise InputError(f"{network!r} replays a history at its own times, with no rate or size.")
        return self._add(TieReplay(self._context(network), log))

    def _context(self, network: str) -> Context:
        """The context of the next process, if one can be added under this name."""
        if network in self.processes:
            raise InputError(f"Two processes make the network {network!r}. Give each its own name.")
        if self.env.started:
            raise InputError(
                f"The session has begun, so {network!r} cannot join it. Add it first, at rate 0."
            )
        return Context(self.name, network, self.seed, len(self.processes), self.start)

    def _add(self, process: P) -> P:
        self.processes[process.network] = process
        return process

    def monitor(self, monitor: M) -> M:
        """Run a monitor as a SimPy process.

        Args:
            monitor: A monitor of one of this session's processes. `Monitor` has an example.

        Returns:
            The same monitor, which holds its readings.

        Examples:
            >>> from dynamics import HollywoodEstimates
            >>> from netstore.models import Hollywood
            >>> session = Session(seed=1)
            >>> calls = session.arrivals("calls", Hollywood(alpha=0.4, theta=50), rate=100)
            >>> estimates = session.monitor(HollywoodEstimates(calls))
            >>> _ = session.run(until=5)
            >>> "alpha" in estimates.latest
            True
        """
        self.monitors.append(monitor)
        monitor.attach(self.env)
        return monitor

    def change(self, at: Span, network: str, /, **values: Any) -> None:
        """Schedule new values of a process's parameters, `rate` or `clock`, for the events after `at`.

        Args:
            at: The session time of the change.
            network: The name of the process's network.
            **values: The new values. `{"times": 2}` is a multiple of the value at time 0.

        Raises:
            InputError: If the time is past, there is no such network, or a value is not valid.

        Examples:
            >>> from netstore.models import Hollywood
            >>> session = Session(seed=1)
            >>> calls = session.arrivals("calls", Hollywood(alpha=0.4, theta=50), rate=100)
            >>> session.change(1, "calls", alpha=0.6)
            >>> _ = session.run(until=2)
            >>> calls.model.alpha
            0.6
        """
        moment = span(at, "The time of a change")
        process = choose(self.processes, network, "network")
        if moment < (now := max(self.env.now, process.now)):
            raise InputError(
                f"The change at {format_number(moment)} is past: the time is {format_number(now)}."
            )
        planned = sorted([*self._planned.get(network, []), (moment, values)], key=lambda change: change[0])

        def attempt(action: Callable[[], None]) -> None:
            try:
                action()
            except InputError as error:
                change = f"The change to {network!r} at time {format_number(moment)}"
                raise InputError(f"{change} is refused. {error}") from None

        attempt(lambda: process.check([each for time, each in planned if time >= self.env.now]))
        self._planned[network] = planned
        self.env.call_at(moment, lambda: attempt(lambda: process.change(**values)))

    def stop(self) -> None:
        """End the run as soon as possible, with everything drawn so far written."""
        self.driver.stopping = True

    def run(
        self,
        until: Span | None = None,
        *sinks: Sink,
        pace: float | None = None,
        batch_size: int | None = None,
    ) -> SessionStatus:
        """Run the session. A later call goes on from there.

        Args:
            until: The last session time, inclusive. By default it runs until its processes end, `stop` is
                called or Ctrl-C is pressed.
            *sinks: Where the events go. With none, they are kept in memory for `network`.
            pace: The units of session time for each second of the wall clock. By default, full speed.
            batch_size: About how many events to write at once. It never alters the stream.

        Returns:
            Its status at the end of the run.

        Raises:
            InputError: If there is no process, or a scheduled change is refused when its time comes.

        Examples:
            >>> session = Session(seed=1)
            >>> log = session.replay("log", Interactions.from_lists(["ab", "bc"], time=[0, 5]))
            >>> session.run(until=3).events, session.run().events
            (1, 2)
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
        """Run the session, and hand over its events in blocks. It waits while the caller works on one.

        Args:
            until, pace, batch_size: As for `run`.
            *sinks: Where the events also go.

        Yields:
            Consecutive events of one network.

        Examples:
            >>> session = Session(seed=1)
            >>> log = session.replay("log", Interactions.from_lists(["ab", "bc"], time=[0, 5]))
            >>> sum(map(len, session.batches()))
            2
        """
        queue = Queue()
        with closing(self._drive(until, [*sinks, queue], pace, batch_size)) as drive:
            for _ in drive:
                while queue.waiting:
                    yield queue.waiting.popleft()

    def events(
        self, until: Span | None = None, *sinks: Sink, pace: float | None = None
    ) -> Iterator[dict[str, Any]]:
        """Run the session, and hand over the events of all its networks one by one, in time order.

        Args:
            until, pace: As for `run`.
            *sinks: Where the events also go.

        Yields:
            A dictionary for each event, with its `network` and its `time`.

        Examples:
            >>> session = Session(seed=1)
            >>> log = session.replay("log", Interactions.from_lists(["ab", "bc"], time=[0, 5]))
            >>> [event["time"] for event in session.events()]
            [0, 5]
        """
        interleaver = Interleaver(list(self.processes))
        for batch in self.batches(until, *sinks, pace=pace):
            yield from interleaver.add(batch, batch.to_frame().to_dicts())
        yield from interleaver.release()

    def _drive(
        self, until: Span | None, sinks: Sequence[Sink], pace: float | None, batch_size: int | None
    ) -> Generator[None, None, None]:
        """Run the session, and yield after each delivery to the sinks."""
        if not self.processes:
            raise InputError("The session has no processes. Add one with arrivals, evolve or replay.")
        if self.state == "running":
            raise InputError(f"The session {self.name!r} is already running.")
        self.driver = Driver(self.env, sinks, until, pace, batch_size)
        try:
            yield from self.driver.drive(self, self.monitors)
        finally:
            # Only the session's own memory goes on taking events between runs.
            if any(sink is not self._memory for sink in sinks):
                self.driver.sinks = ()

    def already_stored(self, time: float) -> None:
        """Note that a sink already holds the events up to `time`, so that they are redrawn at full speed."""
        self.driver.already_stored(time)

    def network(self, name: str) -> Interactions | History:
        """Get a network as it stands.

        Args:
            name: The network's name.

        Returns:
            Its events so far, as a log or a history.

        Raises:
            InputError: If there is no such network, or its events went to sinks and so are not in memory.

        Examples:
            >>> session = Session(seed=1)
            >>> log = session.replay("log", Interactions.from_lists(["ab", "bc"], time=[0, 5]))
            >>> _ = session.run()
            >>> session.network("log")
            <Interactions: 2 edges, 3 vertices>
        """
        process = choose(self.processes, name, "network")
        self.driver.flush()
        return self._memory.joined(process)

    @property
    def now(self) -> float:
        """The time that every process has reached."""
        return self.env.reached

    @property
    def until(self) -> float:
        """The session time at which the present or latest run ends."""
        return self.driver.until

    @property
    def state(self) -> str:
        """How the present or latest run stands, as in `SessionStatus.status`."""
        return self.driver.state

    def status(self) -> SessionStatus:
        """How far the session has come, with the monitors' latest readings."""
        seconds, events_per_second = self.driver.timing()
        late = [at for planned in self._planned.values() for at, _ in planned if at >= self.until]
        return SessionStatus(
            name=self.name,
            status=self.state,
            events=self.env.drawn,
            time=self.now,
            until=None if self.until == math.inf else self.until,
            seed=self.seed,
            seconds=seconds,
            events_per_second=events_per_second,
            networks=tuple(map(self.network_status, self.processes.values())),
            notes=tuple(
                f"The change at time {format_number(at)} is not before the end, so it has no effect."
                for at in late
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
