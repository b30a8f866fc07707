"""How a model runs in time. Sessions drive these two kinds of stream.

Both are split-invariant: from one generator, a stream gives the same events however the requests are cut.
Both keep state that grows with the vertices and live ties, never with the events.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.networks import Graph, Interactions, TieChanges, Vertices


class Block(NamedTuple):
    """Consecutive interactions, laid out as in `Interactions`."""

    members: np.ndarray
    offsets: np.ndarray
    attributes: pl.DataFrame | None = None


class Stream:
    """What both kinds share. Newcomers take the next free vertex numbers, in order of appearance."""

    #: The number of vertices so far.
    vertex_count: int

    def change(self, model: Any) -> None:
        """Go on under other parameters of the same model, keeping the state."""
        raise InputError(f"The parameters of {model.name} cannot change while it runs.")


class InteractionStream(Stream, ABC):
    """An endless sequence of interactions. A clock gives them their times."""

    kind: str
    directed: bool

    @abstractmethod
    def draw(self, interactions: int) -> Block:
        """Draw the next interactions."""

    def draw_at(self, times: np.ndarray) -> Block:
        """Draw one interaction at each of these times. A model that depends on time overrides this.

        Times are in the units of the past that the stream continues, and in seconds since 1970 for instants.
        """
        return self.draw(len(times))

    def vertex_table(self, past: Interactions | None) -> Vertices:
        """The vertices so far, given the past that the stream continues. Newcomers are named by number."""
        return (
            Vertices.numbered(self.vertex_count) if past is None else past.vertices.grown(self.vertex_count)
        )


class TieStream(Stream, ABC):
    """A graph that changes from time 0. A chain takes its steps at times 1, 2, 3 and so on."""

    #: Every change up to and including this time has been given out.
    now: float
    #: Whether changes can come at any time, or only at whole times.
    continuous: bool
    directed: bool

    @abstractmethod
    def advance(self, until: float, limit: int) -> TieChanges:
        """The changes up to and including `until`, with real times.

        It may stop early, leaving `now` below `until`, once it has `limit` changes. It never stops
        between changes that share a time.
        """

    @abstractmethod
    def graph(self) -> Graph:
        """The state at `now`."""
