"""Running a scenario, and resuming one that the store holds."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any

from dynamics.batches import Batch
from dynamics.scenarios.building import FOLLOWS_ALONE, Built, build
from dynamics.scenarios.scenario import MonitorSpec, Scenario
from dynamics.session import Session
from dynamics.sinks.lines import JsonLines
from dynamics.sinks.memory import Discard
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
    built = build(scenario, store)
    resolved = built.scenario
    sinks: list[Sink] = []
    if resolved.output == "-":
        sinks.append(JsonLines())
    elif resolved.output is not None:
        from dynamics.sinks.files import FileSink

        sinks.append(FileSink(resolved.path(resolved.output)))
    if resolved.stored:
        sinks.append(_store_sink(built, store, resume=False))
    return _run(built, sinks or [Discard()], batch_size)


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

    with opened(store) as held:
        stored = stored_session(held, name)
        if stored.scenario and "follow" in (process := stored.scenario["process"][0]):
            process = process if idle is None else {**process, "idle": idle}
            return _follow(
                Scenario.of({**stored.scenario, "process": [process]}).changed(until=until, pace=pace), held
            )
        if stored.status.status == "finished" and until is None:
            return stored.status
        if stored.scenario is None:
            raise InputError(
                f"The session {name!r} was run from Python, not from a scenario. Build it again in the same "
                "way and run it with StoreSink(resume=True)."
            )
        scenario = Scenario.of(stored.scenario).changed(until=until, pace=pace)
        try:
            built = build(scenario, held, resuming=True)
        except InputError as error:
            raise InputError(
                f"{error} A session resumes from its inputs, so put them back as they were."
            ) from None
        return _run(built, [_store_sink(built, held, resume=True)], batch_size)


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
    from dynamics.stored import opened
    from netstore.inference.anomalies.watch import Watch

    with opened(store) as held:
        return Follower(held, name, name, options, None, Watch(every, options.get("timezone"))).run(
            source, None
        )


def _follow(scenario: Scenario, store: Store | None) -> SessionStatus:
    from dynamics.sources.following import Follower
    from dynamics.stored import opened
    from netstore.inference.anomalies.watch import Watch

    spec = scenario.process[0]
    simulated = (scenario.until, scenario.start, scenario.pace, scenario.output)
    if (
        scenario.process[1:]
        or scenario.change
        or simulated.count(None) < 4
        or not (scenario.stored and spec.follow)
    ):
        raise InputError(FOLLOWS_ALONE)
    source, options = spec.follow.source, spec.follow.extra
    monitors = [MonitorSpec(kind="anomalies")] if spec.monitors is None else spec.monitors
    if any(monitor.kind != "anomalies" for monitor in monitors):
        raise InputError("The only monitor of a followed source is 'anomalies'.")
    watch = Watch(monitors[0].every, options.get("timezone")) if monitors else None
    with opened(store) as held:
        follower = Follower(
            held, scenario.name, spec.network or scenario.name, options, scenario.to_dict(), watch
        )
        return follower.run(source if source == "-" else scenario.path(source).absolute(), spec.idle)


def _store_sink(built: Built, store: Store | None, *, resume: bool) -> Sink:
    from dynamics.sinks.store import StoreSink

    return StoreSink(store, resume=resume, append=built.in_place, scenario=built.scenario.to_dict())


class _Bar(Sink):
    """Moves a progress bar along with the session's time."""

    def __init__(self, advance: Callable[[float], None]) -> None:
        self._advance, self._shown = advance, 0.0

    def write(self, batch: Batch) -> None:
        self._advance(self.session.now - self._shown)
        self._shown = self.session.now


def _run(built: Built, sinks: list[Sink], batch_size: int | None) -> SessionStatus:
    scenario, session = built.scenario, built.session
    if any(isinstance(sink, JsonLines) for sink in sinks):
        # A bar would be drawn over the lines.
        status = session.run(scenario.until, *sinks, pace=scenario.pace, batch_size=batch_size)
    else:
        with progress(f"Running {scenario.name}", scenario.until) as advance:
            status = session.run(
                scenario.until, *sinks, _Bar(advance), pace=scenario.pace, batch_size=batch_size
            )
    notes = (*built.notes, *status.notes)
    if status.status == "stopped" and scenario.stored:
        notes += (how_to_resume(status.name),)
    return replace(status, notes=notes)
