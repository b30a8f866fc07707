"""How far a session has come."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from netstore.core.results import Result, counted, format_number

_WORDS = {
    "running": "is running",
    "finished": "finished",
    "stopped": "was stopped",
    "interrupted": "was cut off",
    "failed": "failed",
}

_ALARM_FIGURES = ("alarm", "alarm_time", "change_time", "log_evidence", "false_alarm_rate")


def how_to_resume(name: str) -> str:
    """The note on a stored session that has not reached its end."""
    return f"To go on: netstore stream resume {shlex.quote(name)}"


@dataclass(frozen=True, kw_only=True)
class NetworkStatus:
    """One network of a session. `events` counts its interactions or its tie changes.

    `readings` holds the monitors' latest figures, and `traces` a few (time, value) points of each main one.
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
        return (
            f"The alarm on {self.network!r} fired at time {format_number(found['alarm_time'])}, for a change at "
            f"about {format_number(found['change_time'])}. With no change it ever fires with chance at most "
            f"{format_number(100 * found['false_alarm_rate'])}%."
        )

    def figures(self) -> str:
        """The other monitors' readings in a line."""
        shown = {name: value for name, value in self.readings.items() if name not in _ALARM_FIGURES}
        return ", ".join(
            f"{name} {format_number(value)}" for name, value in shown.items() if value is not None
        )


@dataclass(frozen=True, kw_only=True)
class SessionStatus(Result):
    """`status` is running, finished, stopped (on request), interrupted (its writer died) or failed.

    `seconds` and `events_per_second` are those of the latest run, by the wall clock.
    """

    name: str
    status: str
    events: int
    time: float
    until: float | None
    seed: int
    seconds: float
    events_per_second: float
    networks: tuple[NetworkStatus, ...]
    notes: tuple[str, ...] = ()

    def sentences(self) -> list[str]:
        goal = "" if self.until in (None, self.time) else f" of {format_number(self.until)}"
        opening = (
            f"Session {self.name!r} (seed {self.seed}) {_WORDS[self.status]} at time "
            f"{format_number(self.time)}{goal}, with {counted(self.events, 'event')}."
        )
        return [opening, *filter(None, (network.alarm() for network in self.networks)), *self.notes]

    def to_frame(self) -> pl.DataFrame:
        rows = [(n.network, n.kind, n.model, n.events, n.vertices, n.figures()) for n in self.networks]
        return pl.DataFrame(
            rows, ["network", "kind", "model", "events", "vertices", "readings"], orient="row"
        )
