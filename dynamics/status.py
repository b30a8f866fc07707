"""How far a session has come."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import polars as pl

from netstore.core.results import Result, counted, format_number
from netstore.networks.times import show_time

_WORDS = {
    "running": "is running",
    "finished": "finished",
    "stopped": "was stopped",
    "interrupted": "was cut off",
    "failed": "failed",
}

_ALARM_READINGS: tuple[str, ...] = ("alarm", "alarm_time", "change_time", "log_evidence", "false_alarm_rate")
_ALARM_READINGS += ("alarms", "last_alarm", "alarm_rate")


def how_to_resume(name: str) -> str:
    """The note on a stored session that has not reached its end."""
    return f"To go on: netstore stream resume {shlex.quote(name)}"


@dataclass(frozen=True, kw_only=True)
class NetworkStatus:
    """One network of a session. `events` counts its interactions or its tie changes.

    `readings` holds the monitors' latest values, and `traces` a few (time, value) points of each main one.
    """

    network: str
    kind: str
    model: str
    time: float
    events: int
    vertices: int
    readings: Mapping[str, Any] = field(default_factory=dict)
    traces: Mapping[str, list[tuple[float, float]]] = field(default_factory=dict)

    def alarm(self) -> str | None:
        """What the change alarm says, if one is watching."""
        found = self.readings
        if "alarm" not in found:
            return None
        if not found["alarm"]:
            return f"The alarm on {self.network!r} has seen no change."
        if latest := found.get("last_alarm"):
            start = latest["start"]
            start = start if isinstance(start, str) else show_time(start, start, start)
            return (
                f"The alarm on {self.network!r} fired in {counted(found['alarms'], 'period')}, last from "
                f"{start}: {latest['reason']}. About {found['alarm_rate']:.0%} of usual periods set it off."
            )
        fired, change = (format_number(found[name]) for name in ("alarm_time", "change_time"))
        opening = f"The alarm on {self.network!r} fired at time {fired}, for a change at about {change}."
        if found["false_alarm_rate"] is None:
            return f"{opening} These events are not drawn from its model, so it may only show a poor fit."
        bound = format_number(100 * found["false_alarm_rate"])
        return f"{opening} With no change it ever fires with probability at most {bound}%."

    def readings_line(self) -> str:
        """The other monitors' readings in a line."""
        shown = {name: value for name, value in self.readings.items() if name not in _ALARM_READINGS}
        return ", ".join(
            f"{name} {format_number(value)}" for name, value in shown.items() if value is not None
        )


@dataclass(frozen=True, kw_only=True)
class SessionStatus(Result):
    """How far a session has come.

    Attributes:
        name: The session's name.
        status: "running", "finished", "stopped" (on request), "interrupted" (its writer died) or "failed".
        events: The interactions and tie changes so far, in all its networks.
        time: The session time that every network has reached.
        until: The session time at which it ends, if it has one.
        seconds: How long the latest run took, by the wall clock. `events_per_second` is for that run too.

    Examples:
        >>> from dynamics import Session
        >>> from netstore.models import Hollywood
        >>> session = Session(seed=1)
        >>> _ = session.arrivals("calls", Hollywood(0.5, 10), 100, size=50)
        >>> status = session.run()
        >>> status.status, status.events
        ('finished', 50)
    """

    name: str
    status: str
    events: int
    time: float
    until: float | None = None
    seed: int | None = None
    seconds: float = 0.0
    events_per_second: float = 0.0
    #: A stored network's own latest time, which for real events is a real time.
    last_time: float | datetime | None = None
    #: The rows of a followed source that were set aside.
    rejected: int = 0
    networks: tuple[NetworkStatus, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        """The name, and the seed of a simulation."""
        return repr(self.name) + ("" if self.seed is None else f" (seed {self.seed})")

    @property
    def moment(self) -> str:
        """How far it has come: in the source's own time for real events, and else in the session's."""
        if self.seed is None:
            return "" if self.last_time is None else f"time {self.last_time}"
        goal = "" if self.until in (None, self.time) else f" of {format_number(self.until)}"
        instant = f" ({self.last_time:%Y-%m-%d %H:%M:%S})" if isinstance(self.last_time, datetime) else ""
        return f"time {format_number(self.time)}{goal}{instant}"

    def sentences(self) -> list[str]:
        at = f" at {self.moment}," if self.moment else ""
        opening = f"Session {self.title} {_WORDS[self.status]}{at} with {counted(self.events, 'event')}."
        return [opening, *filter(None, (network.alarm() for network in self.networks)), *self.notes]

    def to_frame(self) -> pl.DataFrame:
        rows = [(n.network, n.kind, n.model, n.events, n.vertices, n.readings_line()) for n in self.networks]
        columns = ["network", "kind", "model", "events", "vertices", "readings"]
        return pl.DataFrame(rows, columns, orient="row")
