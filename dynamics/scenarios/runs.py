"""Running a scenario, and resuming one that the store holds."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any

from dynamics.batches import Batch
from dynamics.scenarios.building import Built, build
from dynamics.scenarios.scenario import Scenario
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
    """A scenario's session, not yet run, to which Python code can add its own processes and sinks."""
    return build(_scenario(scenario), store).session


def run(
    scenario: ScenarioLike, *, store: Store | None = None, batch_size: int | None = None
) -> SessionStatus:
    """Run a scenario, or a scenario file, into its sinks: the store, unless it has an `output`."""
    built = build(_scenario(scenario), store)
    settled = built.scenario
    sinks: list[Sink] = []
    if settled.output == "-":
        sinks.append(JsonLines())
    elif settled.output is not None:
        from dynamics.sinks.files import FileSink

        sinks.append(FileSink(settled.path(settled.output)))
    if settled.stored:
        sinks.append(_store_sink(built, store, resume=False))
    return _run(built, sinks or [Discard()], batch_size)


def resume(
    name: str,
    *,
    store: Store | None = None,
    until: Span | None = None,
    pace: float | None = None,
    batch_size: int | None = None,
) -> SessionStatus:
    """Go on with a stored session, so that it holds what an unbroken run would. `until` may extend it."""
    from dynamics.scenarios.stored import opened, stored_session

    with opened(store) as held:
        stored = stored_session(held, name)
        if stored.status.status == "finished" and until is None:
            return stored.status
        if stored.scenario is None:
            raise InputError(
                f"The session {name!r} was run from Python, not from a scenario. Build it again in the same "
                "way and run it with StoreSink(resume=True)."
            )
        scenario = Scenario.of(stored.scenario).changed(until=until, pace=pace)
        try:
            built = build(scenario, held)
        except InputError as error:
            raise InputError(
                f"{error} A session resumes from its inputs, so put them back as they were."
            ) from None
        return _run(built, [_store_sink(built, held, resume=True)], batch_size)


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
