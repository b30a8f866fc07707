"""What a process hands to the sinks: consecutive events of one network."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from netstore.networks import Interactions, TieChanges, Vertices, columns


@dataclass(frozen=True, kw_only=True, eq=False)
class Batch(ABC):
    """Events numbered on from `first`, with their session times `at`. `vertices` is the table so far.

    No later batch of this network has an event at or before the session time `through`, and none follows
    the `last`.
    """

    network: str
    first: int
    at: np.ndarray
    through: float
    last: bool = False
    vertices: Vertices

    def __len__(self) -> int:
        return len(self.at)

    @abstractmethod
    def details(self) -> pl.DataFrame:
        """One row for each event, with vertices by name."""

    @abstractmethod
    def arrays(self) -> tuple[np.ndarray, ...]:
        """The arrays that define the events, for checksums that ignore where batches end."""

    def to_frame(self) -> pl.DataFrame:
        """One row for each event: its `network` and `number`, and then what happened and when."""
        numbers = pl.int_range(self.first, self.first + len(self), eager=True).alias("number")
        network = pl.repeat(self.network, len(self), dtype=pl.String, eager=True).alias("network")
        return columns.beside([network, numbers], self.details())


@dataclass(frozen=True, kw_only=True, eq=False)
class Arrived(Batch):
    """Interactions, with the network's own times."""

    rows: Interactions

    def details(self) -> pl.DataFrame:
        return self.rows.to_frame()

    def arrays(self) -> tuple[np.ndarray, ...]:
        return self.at, self.rows.members, self.rows.sizes


@dataclass(frozen=True, kw_only=True, eq=False)
class Changed(Batch):
    """Ties that formed or dissolved, with the network's own `time`.

    `observed` holds the waves that this batch completes or, in continuous time, the time that it reaches.
    """

    time: pl.Series
    source: np.ndarray
    target: np.ndarray
    formed: np.ndarray
    observed: pl.Series

    @property
    def changes(self) -> TieChanges:
        """The changes as arrays."""
        return TieChanges(self.time.to_numpy(), self.source, self.target, self.formed)

    def arrays(self) -> tuple[np.ndarray, ...]:
        return self.at, self.source, self.target, self.formed

    def details(self) -> pl.DataFrame:
        names = self.vertices.names
        ends = {"source": names.gather(self.source), "target": names.gather(self.target)}
        return pl.DataFrame({"time": self.time, **ends, "formed": self.formed})


class GrowingVertices:
    """A vertex table that grows. Names are made in advance, so a batch's cost does not grow with it."""

    def __init__(self, known: Vertices) -> None:
        self._known = self._spare = known

    def first(self, count: int) -> Vertices:
        """The table of the first `count` vertices."""
        if count > len(self._spare):
            self._spare = self._known.grown(max(count + count // 2, 1024))
        return Vertices.unchecked(self._spare.names.head(count), self._spare.attributes.head(count))


class Interleaver:
    """Puts the events of several networks in time order. At one time they keep the order of `networks`."""

    def __init__(self, networks: list[str]) -> None:
        self._through = dict.fromkeys(networks, -np.inf)
        self._waiting = {name: (np.empty(0), np.empty(0, object)) for name in networks}

    def add(self, batch: Batch, items: list[Any]) -> list[Any]:
        """Take an item for each event of a batch, and return those that no later batch can precede."""
        if len(self._waiting) == 1:
            return items
        at, earlier = self._waiting[batch.network]
        fresh = np.fromiter(items, object, len(items))
        self._waiting[batch.network] = np.append(at, batch.at), np.append(earlier, fresh)
        self._through[batch.network] = np.inf if batch.last else batch.through
        return self.release(min(self._through.values()))

    def release(self, horizon: float = np.inf) -> list[Any]:
        """The waiting items in time order, up to a time or else all of them."""
        ready = []
        for name, (at, items) in self._waiting.items():
            cut = at.searchsorted(horizon, "right")
            ready.append((at[:cut], items[:cut]))
            self._waiting[name] = at[cut:], items[cut:]
        at, items = map(np.concatenate, zip(*ready, strict=True))
        return items[np.argsort(at, kind="stable")].tolist()
