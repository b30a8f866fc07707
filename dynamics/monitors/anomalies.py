"""The alarm for real events: the anomaly detector, period by period."""

import json
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dynamics.monitors.monitor import Monitor
from dynamics.processes.interactions import Replay
from netstore.core.errors import InputError
from netstore.models.clocks import Span


def announce(network: str, alarms: Sequence[Mapping[str, Any]]) -> None:
    """Print each alarm as a line of JSON on standard error, since standard output may carry the events."""
    for alarm in alarms:
        print(json.dumps({"alarm": network, **alarm}), file=sys.stderr, flush=True)


def alarm_readings(count: int, latest: Mapping[str, Any] | None) -> dict[str, Any]:
    """What a session's status shows of the alarms so far."""
    from netstore.inference.anomalies.detector import ALARM_RATE

    return {"alarm": bool(count), "alarms": count, "last_alarm": latest, "alarm_rate": ALARM_RATE}


class AnomalyAlarm(Monitor[Replay]):
    """Raises an alarm for each period of a replayed log that is among the most surprising 1% so far.

    It scores periods as `netstore.anomalies` does. Each alarm is printed as a line of JSON on standard error,
    added to the process's `alarms`, and kept by a store sink.

    Args:
        process: What to watch, as returned by `Session.replay` for a log with its own times.
        every: The length of a period. By default, that of `netstore.anomalies` for this log.

    Raises:
        InputError: If the process does not replay a log at its own times.

    Examples:
        >>> import netstore
        >>> from dynamics import Session
        >>> days = [day for day in range(60) for _ in range(200 if day == 40 else 10)]
        >>> session = Session(seed=1)
        >>> process = session.replay("log", netstore.Interactions.from_lists(["ab"] * len(days), time=days))
        >>> _ = session.monitor(AnomalyAlarm(process, every=1))
        >>> _ = session.run(None)
        >>> [alarm["start"] for alarm in process.alarms]
        [40]
    """

    reads = Replay

    def __init__(self, process: Replay, every: Span | None = None) -> None:
        from netstore.inference.anomalies.ranking import usual_span
        from netstore.inference.anomalies.watch import Watch

        super().__init__(process)
        if not process.has_own_times:
            raise InputError(
                f"The anomaly alarm needs real times, and {process.network!r} is replayed by a clock."
            )
        self._watch, self._read = Watch(every or usual_span(process.log)), 0

    def read(self) -> dict[str, Any]:
        process = self.process
        alarms = self._watch.add(process.log.take(np.arange(self._read, process.events)))
        self._read = process.events
        process.alarms += alarms
        announce(process.network, alarms)
        return alarm_readings(len(process.alarms), process.alarms[-1] if process.alarms else None)
