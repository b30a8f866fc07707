"""What every sink gives a session."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from dynamics.batches import Batch
from netstore.core.errors import InputError

if TYPE_CHECKING:
    from dynamics.session import Session


class Sink(ABC):
    """Takes each network's batches in order. The session waits for `write`, which is its back-pressure."""

    session: Session

    def open(self, session: Session) -> None:
        """Get ready for a run. A sink that raises here is not closed."""
        self.session = session

    @abstractmethod
    def write(self, batch: Batch) -> None:
        """Take a batch, which may be empty. Its process stands at the batch's end."""

    def close(self) -> None:  # noqa: B027
        """End a run, whose outcome is `session.state`."""


def require_unstarted(session: Session, what: str) -> None:
    """Refuse a sink that holds whole networks to a session whose first events have gone elsewhere."""
    if session.env.started:
        raise InputError(f"{what} takes a session from its start, and {session.name!r} has already run.")
