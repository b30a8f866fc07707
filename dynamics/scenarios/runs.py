"""Running a scenario, and resuming one that the store holds."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any

from dynamics.batches import Batch
from dynamics.scenarios.building import FOLLOWS_ALONE, Built, build
from dynamics.scenarios.scenario import Scenario
from dynamics.session import Session
from dynamics.sinks.files import FileSink, JsonLines
from dynamics.sinks.sink import Sink
from dynamics.status import SessionStatus, how_to_resume
from netstore.core.errors import InputError
from netstore.core.progress import progress
from netstore.models.clocks import Span

if TYPE_CHECKING:
    from netstore.store import Store

ScenarioLike = Scenario | Mapping[str, Any] | str | PathLike[str]


def _scenario(given: ScenarioLike) -> Scenario:
    if isinstance(given, Scenario):
        return given
    return Scenario.of(given) if isinstance(given, Mapping) else Scenario.read(given)


def prepare(scenario: ScenarioLike, *, store: Store | None = None) -> Session:
    """Build a scenario's session without running it, so that Python code can add processes and sinks.

    Args:
        scenario: A TOML file, a `Scenario`, or a dictionary with a file's keys.
        store: The store that holds any stored networks that it names.

    Returns:
        The session, at time 0.

    Raises:
        InputError: If a key is unknown or has a wrong value, or a source cannot be read.

    Examples:
        >>> process = {"model": "hollywood", "alpha": 0.5, "theta": 10, "rate": 100, "size": 50}
        >>> prepare({"process": [process]}).run().events
        50
    """
    return build(_scenario(scenario), store).session


def run(
    scenario: ScenarioLike, *, store: Store | None = None, batch_size: int | None = None
) -> SessionStatus:
    """Run a scenario into the store, or into its `output` if it has one.

    Args:
        scenario: A TOML file, a `Scenario`, or a dictionary with a file's keys.
        store: The store. By default `netstore.Store()`.
        batch_size: About how many events to write at once. It never alters the stream.

    Returns:
        The session's status when it ends.

    Raises:
        InputError: If the scenario is wrong, or a name is already in the store.

    Examples:
        >>> process = {"model": "hollywood", "alpha": 0.5, "theta": 10, "rate": 100, "size": 50}
        >>> run({"output": "calls.csv", "process": [process]}).events
        50
    """
    scenario = _scenario(scenario)
    if scenario.process[0].follow:
        return _follow(scenario, store)
    return _run(build(scenario, store), batch_size)


def resume(
    name: str,
    *,
    store: Store | None = None,
    until: Span | None = None,
    pace: float | None = None,
    batch_size: int | None = None,
    idle: Span | None = None,
) -> SessionStatus:
    """Go on with a stored session, so that it holds what an unbroken run would.

    Args:
        name: The session's name.
        store: The store. By default `netstore.Store()`.
        until: A new end, which may extend a finished session.
        pace: A new pace. Infinity is full speed.
        batch_size: About how many events to write at once.
        idle: For a followed source, a new time after which it ends with nothing new.

    Returns:
        The session's status when it ends.

    Raises:
        InputError: If there is no such session, or it was not run from a scenario.
        StoreError: If it is still running, or its inputs no longer give the stored events.

    Examples:
        >>> process = {"model": "hollywood", "alpha": 0.5, "theta": 10, "rate": 100, "size": 50}
        >>> _ = run({"name": "resume-example", "until": 0.01, "process": [process]})
        >>> resume("resume-example", until=100).events
        50
    """
    from dynamics.stored import opened, stored_session

    with opened(store) as store:
        status, table = stored_session(store, name)
        if table and "follow" in (process := table["process"][0]):
            process = process if idle is None else {**process, "idle": idle}
            scenario = Scenario.of({**table, "process": [process]})
            return _follow(scenario.changed(until=until, pace=pace), store)
        if status.status == "finished" and until is None:
            return status
        if table is None:
            raise InputError(
                f"The session {name!r} was run from Python, not from a scenario. Build it again in the same "
                "way and run it with StoreSink(resume=True)."
            )
        scenario = Scenario.of(table).changed(until=until, pace=pace)
        try:
            built = build(scenario, store, resuming=True)
        except InputError as error:
            advice = "A session resumes from its inputs, so put them back as they were."
            raise InputError(f"{error} {advice}") from None
        return _run(built, batch_size)


def follow(
    source: str | PathLike[str] | Iterable[Any],
    name: str,
    *,
    idle: Span | None = None,
    every: Span | None = None,
    store: Store | None = None,
    **options: Any,
) -> SessionStatus:
    """Feed real events into the store as they come. Calling it again goes on from what is stored.

    Files and folders are stored exactly once. A bad row is set aside in `NAME.rejected.jsonl`.

    Args:
        source: A growing CSV or JSON-lines file, a folder of them, "-" for standard input, or an iterable
            of frames.
        name: The name of the session and of its stored network.
        idle: End after this long with nothing new, in seconds or as a duration such as "5min". By default
            only Ctrl-C, or the end of the input or the frames, ends it.
        every: The length of the periods that the anomaly alarm scores. By default the first rows decide.
        store: The store. By default `netstore.Store()`.
        **options: The options of `netstore.read`.

    Returns:
        The session's status when it ends.

    Raises:
        InputError: If the name belongs to another network, or the source's first rows cannot be read.

    Examples:
        >>> import polars as pl
        >>> frames = (pl.DataFrame({"source": ["a"], "target": [name]}) for name in "bcd")
        >>> follow(frames, "live-example").events
        3
    """
    if isinstance(source, str | PathLike):
        process = {
            "follow": {"source": fspath(source), **options},
            **({} if idle is None else {"idle": idle}),
            "monitors": [{"kind": "anomalies", **({} if every is None else {"every": every})}],
        }
        return _follow(Scenario.of({"name": name, "process": [process]}, "the options"), store)
    from dynamics.sources.following import Follower

    return Follower(name, name, options, every=every).run(source, store)


def _follow(scenario: Scenario, store: Store | None) -> SessionStatus:
    """Run a scenario whose one process follows a source."""
    from dynamics.sources.following import Follower

    spec, *others = scenario.process
    simulated = (scenario.until, scenario.start, scenario.pace, scenario.output)
    if others or scenario.change or simulated.count(None) < 4 or not (scenario.stored and spec.follow):
        raise InputError(FOLLOWS_ALONE)
    if any(monitor.kind != "anomalies" for monitor in spec.monitors or ()):
        raise InputError("The only monitor of a followed source is 'anomalies'.")
    every, source = spec.monitors[0].every if spec.monitors else None, spec.follow.source
    network, options = spec.network or scenario.name, spec.follow.extra
    follower = Follower(scenario.name, network, options, scenario.to_dict(), every, alarm=spec.monitors != [])
    return follower.run(source if source == "-" else scenario.path(source).absolute(), store, spec.idle)


class _Bar(Sink):
    """Moves a progress bar along with the session's time."""

    def __init__(self, advance: Callable[[float], None]) -> None:
        self._advance, self._shown = advance, 0.0

    def write(self, batch: Batch) -> None:
        self._advance(self.session.now - self._shown)
        self._shown = self.session.now


def _run(built: Built, batch_size: int | None) -> SessionStatus:
    """Run a session into its scenario's sinks. One that resumes writes only to the store."""
    scenario, sinks = built.scenario, list[Sink]()
    output = None if built.resuming else scenario.output
    if output is not None:
        sinks.append(JsonLines() if output == "-" else FileSink(scenario.path(output)))
    if scenario.stored:
        from dynamics.sinks.store import StoreSink

        table = scenario.to_dict()
        sinks.append(StoreSink(built.store, resume=built.resuming, append=built.in_place, scenario=table))
    with ExitStack() as stack:
        if output != "-":  # A bar would be drawn over the lines.
            sinks.append(_Bar(stack.enter_context(progress(f"Running {scenario.name}", scenario.until))))
        status = built.session.run(scenario.until, *sinks, pace=scenario.pace, batch_size=batch_size)
    notes = (*built.notes, *status.notes)
    if status.status == "stopped" and scenario.stored:
        notes += (how_to_resume(status.name),)
    return replace(status, notes=notes)
