"""The SimPy environment of a session, which keeps its networks in step with SimPy's own events."""

import math
import time
from collections import defaultdict
from collections.abc import Callable

import simpy

from dynamics.pacing import BlockSize, Pace
from dynamics.processes.process import Process


class Environment(simpy.Environment):
    """Brings every network up to the time of each SimPy event before that event happens."""

    def __init__(self) -> None:
        super().__init__()
        #: Each network's process, by the network's name.
        self.networks: dict[str, Process] = {}
        #: The end and the pace of the present or latest run.
        self.until, self.pace = math.inf, Pace(None, 0.0)
        self._block_sizes: dict[str, BlockSize] = defaultdict(BlockSize)

    def step(self) -> None:
        moment = self.peek()
        while moment < math.inf and (process := self.behind(moment)):
            self.draw(process, moment, BlockSize.LONGEST)
        super().step()

    def call_at(self, moment: float, action: Callable[[], None]) -> None:
        """Do something at a time to come."""
        self.timeout(moment - self.now).callbacks.append(lambda _: action())

    def behind(self, goal: float) -> Process | None:
        """The process that lags most, if any has not reached the goal."""
        going = (each for each in self.networks.values() if each.now < goal and not each.exhausted)
        return min(going, key=lambda process: process.now, default=None)

    def draw(self, process: Process, goal: float, most: int) -> None:
        """Move a process towards the goal by one block, of about `most` events at most."""
        block, began = self._block_sizes[process.network], time.monotonic()
        process.advance(float(goal), min(block.events, most))
        block.took(time.monotonic() - began)

    @property
    def started(self) -> bool:
        """Whether any process has run."""
        return any(process.now >= 0 for process in self.networks.values())

    @property
    def reached(self) -> float:
        """The time that every process has reached, which may be ahead of SimPy's `now`."""
        everyone = self.networks.values()
        going = [process.now for process in everyone if not process.exhausted]
        reached = min(going) if going else max([self.now, *(process.now for process in everyone)])
        return float(max(reached if reached < math.inf else self.now, 0.0))

    @property
    def drawn(self) -> int:
        """The events of all the networks so far."""
        return sum(process.events for process in self.networks.values())
