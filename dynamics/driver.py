"""One run of a session: it draws at a pace, and hands batches to the sinks."""

import math
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack

from dynamics.batches import Batch
from dynamics.environment import Environment
from dynamics.monitors.monitor import Monitor
from dynamics.pacing import Pace
from dynamics.sinks.sink import SessionView, Sink
from netstore.core.errors import InputError
from netstore.core.results import format_number
from netstore.models.clocks import Span, span

#: Batches start small, so that readers see something soon, and grow fourfold up to the larger size.
FIRST_BATCH, FULL_BATCH = 20_000, 160_000


class Driver:
    """Runs an environment up to and including `until`. `state` is as in `SessionStatus.status`."""

    def __init__(
        self,
        env: Environment,
        sinks: Sequence[Sink],
        until: Span | None = None,
        pace: float | None = None,
        batch_size: int | None = None,
    ) -> None:
        for sink in sinks:
            if not isinstance(sink, Sink):
                raise InputError(f"{sink!r} is not a sink, such as FileSink(path), StoreSink() or Memory().")
        if batch_size is not None and batch_size < 1:
            raise InputError(f"The batch size is {batch_size}; it must be at least 1.")
        end = math.inf if until is None else span(until, "The end of the run")
        if end < env.reached:
            raise InputError(
                f"The run ends at {format_number(end)}, and the time is already {format_number(env.reached)}."
            )
        self.pace = env.pace = Pace(pace, env.reached)
        if end < math.inf:
            env.timeout(end - env.now)
        # SimPy adds the delay back, which may round.
        self.until = env.until = env.now + (end - env.now)
        self.sinks, self.state, self.stopping = sinks, "stopped", False
        self._env, self._batch_size = env, batch_size
        self._stored_until: list[float] = []
        self._seconds = 0.0
        self._start_stopwatch()

    def _start_stopwatch(self) -> None:
        self._began, self._drawn_before = time.perf_counter(), self._env.drawn

    def timing(self) -> tuple[float, float]:
        """The seconds that the run has taken, and its events per second."""
        seconds = time.perf_counter() - self._began if self.state == "running" else self._seconds
        return seconds, (self._env.drawn - self._drawn_before) / seconds if seconds else 0.0

    def already_stored(self, moment: float) -> None:
        """A sink holds a network up to this time: end a batch there, and apply no pace before it."""

        def caught_up() -> None:
            self.flush()
            self._start_stopwatch()

        self._stored_until.append(moment)
        self.pace.start = min(self._stored_until)
        self._env.call_at(moment, caught_up)

    def drive(self, session: SessionView, monitors: Sequence[Monitor]) -> Generator[None, None, None]:
        """Open the sinks, run, and close them whatever happens. It pauses after each delivery."""
        with ExitStack() as stack:
            self.state = "failed"
            for sink in self.sinks:
                sink.open(session)
                stack.callback(sink.close)
            self.state = "running"
            try:
                if not self._env.started:
                    for process in self._env.networks.values():
                        self._deliver(process.initial_batches())
                yield from self._advance()
                outcome = "finished" if self._over() else "stopped"
                for monitor in monitors:
                    monitor.record()
                self.flush()
                self.state = outcome
            except (GeneratorExit, KeyboardInterrupt):
                self.state = "stopped"
                raise
            except Exception:
                self.state = "failed"
                self.flush()
                raise
            finally:
                self._seconds = time.perf_counter() - self._began
        yield

    def _advance(self) -> Iterator[None]:
        """Draw events and run SimPy's own in time order. Yields after each delivery to the sinks."""
        env, longest_wait = self._env, self.pace.longest_wait
        size, delivered = self._batch_size or FIRST_BATCH, time.monotonic()
        while not self.stopping and not self._over():
            goal = self.pace.allow(env.reached, min(env.peek(), self.until))
            while (process := env.behind(goal)) and process.pending < size and not self.stopping:
                env.draw(process, goal, size - process.pending)
                if time.monotonic() - delivered > longest_wait:
                    break
            if goal == env.peek() < math.inf and not env.behind(goal) and not self._over():
                env.step()
            full = any(process.pending >= size for process in env.networks.values())
            if full or time.monotonic() - delivered > longest_wait:
                self.flush()
                yield
                if full and not self._batch_size:
                    size = min(4 * size, FULL_BATCH)
                delivered = time.monotonic()

    def _over(self) -> bool:
        env = self._env
        return not env.behind(self.until) and (self.until == math.inf or env.peek() > self.until)

    def flush(self) -> None:
        """Hand the sinks all that has been drawn."""
        for process in self._env.networks.values():
            if self.sinks and process.now >= 0:
                self._deliver([process.collect()])

    def _deliver(self, batches: Sequence[Batch]) -> None:
        # A sink that raises is not written to again, and neither are the others, which may now have a gap.
        sinks, self.sinks = self.sinks, ()
        for batch in batches:
            for sink in sinks:
                sink.write(batch)
        self.sinks = sinks
