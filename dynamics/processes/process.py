"""The base of every process, and what a process is told about its session."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dynamics.batches import Batch
from dynamics.timeline import Origin, Timeline
from netstore.core.errors import InputError
from netstore.models.contract import Model
from netstore.networks import History, Interactions, Network, Provenance

#: A process has an independent generator for each of these purposes.
EVENTS, CLOCK, INITIAL_GRAPH, THINNING = range(4)


@dataclass(frozen=True)
class Context:
    """A process's place in its session. Its generators depend on the seed and its `number`, not on names."""

    session: str
    network: str
    seed: int
    number: int
    start: Origin | None

    def rng(self, purpose: int) -> np.random.Generator:
        """The generator for one purpose, such as `EVENTS`."""
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(self.number, purpose)))

    def timeline(self, own: Origin) -> Timeline:
        """The timeline from the session's start if it has one, and else from the process's own."""
        return Timeline(own) if self.start is None else Timeline(self.start).real()

    def provenance(self, model: Model | None, parent: Any, **details: Any) -> Provenance:
        """The provenance of the process's network. `parent` is any network that it continues or replays."""
        drawn_by = {"model": model.name, "parameters": model.to_dict()} if model else {"model": "replay"}
        details = {**drawn_by, "process": self.number, **details}
        before = parent.provenance if isinstance(parent, Network) else None
        return Provenance("session", self.session, details, self.seed, before)

    def check_size(self, size: int | None) -> None:
        """Refuse a number of rows or vertices that is negative or fractional."""
        if size is not None and (size < 0 or size != int(size)):
            raise InputError(f"The size of {self.network!r} is {size}; it must be a whole number from 0.")

    def check_model(self, model: Any) -> None:
        """Refuse anything but a model with its parameters, such as a class or a fit."""
        if not isinstance(model, Model):
            raise InputError(
                f"The model of {self.network!r} is {model!r}; give a model with its parameters, such as "
                "Hollywood(alpha=0.5, theta=10) or a fit's `model`."
            )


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
        #: The number of events and waves that have been drawn and not yet collected.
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
        return replace(first, details={**first.details, "changes": self.changes}) if self.changes else first

    @abstractmethod
    def advance(self, until: float, limit: int) -> None:
        """Draw events up to `until`. It may stop sooner, and does so at about `limit` events."""

    @abstractmethod
    def collect(self) -> Batch:
        """The events drawn since the last call."""

    def _batch_fields(self, at: np.ndarray) -> dict[str, Any]:
        """The fields that every batch has, for the latest events, which came at these session times."""
        events = {"network": self.network, "first": self.events - len(at), "at": at}
        return events | {"through": self.now, "last": self.exhausted}

    def initial_batches(self) -> Sequence[Batch]:
        """The ties of the initial graph, as events at time 0."""
        return ()

    @abstractmethod
    def joined(self, batches: Sequence[Any]) -> Interactions | History:
        """Join all of this process's batches into one network."""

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
