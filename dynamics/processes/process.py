"""What every process gives a session."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from dynamics.batches import Batch
from netstore.networks import History, Interactions, Provenance


class Process(ABC):
    """One network as it is simulated. Its public attributes are its state at the session's present time."""

    #: The network at time 0.
    beginning: Interactions | History
    vertex_count: int

    def __init__(self, network: str) -> None:
        self.network = network
        #: The session time up to which, inclusive, the events have been drawn.
        self.now = -math.inf
        #: The interactions or tie changes so far.
        self.events = 0
        #: The work that has been drawn and not yet collected, in events and waves.
        self.pending = 0
        #: The parameter changes so far, each with its session time under `at`.
        self.changes: list[dict[str, Any]] = []
        #: The anomaly alarms so far, as JSON values.
        self.alarms: list[dict[str, Any]] = []

    @property
    def exhausted(self) -> bool:
        """Whether no more events will come."""
        return False

    @property
    def provenance(self) -> Provenance:
        """Where the network comes from, with the changes made so far."""
        first = self.beginning.provenance
        details = {**first.details, "changes": self.changes} if self.changes else first.details
        return Provenance(first.origin, first.name, details, first.seed, first.parent)

    @abstractmethod
    def advance(self, until: float, limit: int) -> None:
        """Draw events up to `until`. It may stop sooner, and does so at about `limit` events."""

    @abstractmethod
    def collect(self) -> Batch:
        """The events drawn since the last call."""

    def opening(self) -> Sequence[Batch]:
        """The ties of the initial graph, as events at time 0."""
        return ()

    @abstractmethod
    def joined(self, batches: Sequence[Any]) -> Interactions | History:
        """The network that this process's batches, from its first on, make."""

    def change(self, **values: Any) -> None:
        """Go on under other parameters. Events up to and including the present time keep the old ones."""
        self._change(values)
        self.changes.append({"at": max(self.now, 0.0), **values})

    @abstractmethod
    def _change(self, values: dict[str, Any]) -> None:
        """Apply a change, or raise `InputError` and leave the process as it was."""

    @abstractmethod
    def check(self, changes: Sequence[dict[str, Any]]) -> None:
        """Refuse a sequence of scheduled changes that would be invalid whatever has been drawn by then."""
