"""The base of every sink."""

from abc import ABC, abstractmethod
from typing import Protocol

from dynamics.batches import Batch
from dynamics.environment import Environment
from dynamics.processes.process import Process
from dynamics.status import NetworkStatus, SessionStatus
from netstore.core.errors import InputError


class SessionView(Protocol):
    """The part of `Session` that a sink may use."""

    name: str
    env: Environment
    processes: dict[str, Process]

    @property
    def now(self) -> float: ...
    @property
    def state(self) -> str: ...
    def status(self) -> SessionStatus: ...
    def network_status(self, process: Process) -> NetworkStatus: ...
    def already_stored(self, time: float) -> None: ...


class Sink(ABC):
    """Takes each network's batches in order. The session waits for `write`, which is its back-pressure.

    Examples:
        >>> import netstore
        >>> from dynamics import Session
        >>> class Printer(Sink):
        ...     def write(self, batch):
        ...         for event in batch.details().iter_rows():
        ...             print(event)
        >>> session = Session(seed=1)
        >>> _ = session.replay("log", netstore.Interactions.from_lists(["ab"], time=[5]))
        >>> _ = session.run(None, Printer())
        ('a', 'b', 5)
    """

    session: SessionView

    def open(self, session: SessionView) -> None:
        """Get ready for a run. A sink that raises here is not closed."""
        self.session = session

    @abstractmethod
    def write(self, batch: Batch) -> None:
        """Take a batch, which may be empty. Its process stands at the batch's end."""

    def close(self) -> None:  # noqa: B027
        """End a run, whose outcome is `session.state`."""


def require_unstarted(session: SessionView, what: str) -> None:
    """Refuse a session that has already run, for a sink that needs every event from the first."""
    if session.env.started:
        raise InputError(f"{what} takes a session from its start, and {session.name!r} has already run.")
