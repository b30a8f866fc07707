"""Sinks that write nothing outside this Python process."""

from collections import defaultdict, deque

from dynamics.batches import Batch
from dynamics.processes.process import Process
from dynamics.sinks.sink import Sink
from netstore.core.errors import InputError, choose
from netstore.networks import History, Interactions


class Memory(Sink):
    """Keeps every event. A session that is run with no sinks uses one of its own.

    Examples:
        >>> import netstore
        >>> from dynamics import Session
        >>> session = Session("demo", seed=1)
        >>> _ = session.replay("log", netstore.Interactions.from_lists(["ab"], time=[5]))
        >>> _ = session.run(None, memory := Memory())
        >>> memory.network("log").size
        1
    """

    def __init__(self) -> None:
        self._batches: dict[str, list[Batch]] = defaultdict(list)

    def write(self, batch: Batch) -> None:
        if batch.first >= 0:
            self._batches[batch.network].append(batch)

    def network(self, name: str) -> Interactions | History:
        """Join the events that this sink has kept into a network.

        Args:
            name: The network's name.

        Returns:
            The log or the history.

        Raises:
            InputError: If there is no such network, or some of its events went only to other sinks.

        Examples:
            >>> from dynamics import Session
            >>> session = Session(seed=1)
            >>> log = session.replay("log", Interactions.from_lists(["ab", "bc"], time=[0, 5]))
            >>> _ = session.run(None, memory := Memory())
            >>> memory.network("log").size
            2
        """
        return self.joined(choose(self.session.processes, name, "network"))

    def joined(self, process: Process) -> Interactions | History:
        """The network that a process has made."""
        batches = self._batches[process.network]
        if sum(map(len, batches)) != process.events:
            raise InputError(
                f"The events of {process.network!r} went to other sinks, so they are not in memory. "
                "Run with no sinks, or add a Memory sink and ask it for the network."
            )
        return process.joined(batches)


class Queue(Sink):
    """Holds batches until `Session.batches` takes them."""

    def __init__(self) -> None:
        self.waiting: deque[Batch] = deque()

    def write(self, batch: Batch) -> None:
        self.waiting.append(batch)


class Discard(Sink):
    """Keeps nothing, for a run that is wanted only for its monitors."""

    def write(self, batch: Batch) -> None:
        pass
